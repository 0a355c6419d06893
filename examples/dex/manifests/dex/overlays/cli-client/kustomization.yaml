bases:
  - ../../base
resources:
  - client.yaml
