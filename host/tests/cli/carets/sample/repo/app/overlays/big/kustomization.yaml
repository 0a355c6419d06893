bases: [../../base]
commonLabels: {size: big}
