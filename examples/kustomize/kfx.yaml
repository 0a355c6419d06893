apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: mirror
  annotations:
    config.kubernetes.io/function: |
      exec: {path: kfx, args: [fn]}
spec:
  transformers:
    - use: image-override
      with: {mirror: registry.corp.example}
