# kfx build examples/labels/config.yaml
apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: labels
  namespace: shop
spec:
  sources:
    - manifests: shop.yaml
  transformers:
    - use: ./labels.wasm
      with: {costCentre: "4711"}
      exclude: {kind: Namespace}
