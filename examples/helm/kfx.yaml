# In this folder:
#   helm plugin install ./plugin
#   helm template web ./chart --post-renderer kfx --post-renderer-args kfx.yaml
apiVersion: kfx/v1
kind: Pipeline
spec:
  transformers:
    - use: image-override
      with: {mirror: registry.corp.example}
