varReference:
  - kind: ConfigMap
    path: data/config.yaml
