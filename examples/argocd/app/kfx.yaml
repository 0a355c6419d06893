# Point an Application's `source.path` at this folder, and the plugin finds this file.
apiVersion: kfx/v1
kind: Pipeline
spec:
  sources:
    - manifests: web.yaml
  transformers:
    - use: image-override
      with: {mirror: registry.corp.example}
