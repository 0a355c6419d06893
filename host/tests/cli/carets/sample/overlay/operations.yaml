[{op: add, path: /spec/minReadySeconds, value: 5}]
