apiVersion: kfx/v1
kind: Pipeline
spec:
  sources:
    - manifests: account.yaml
