apiVersion: kfx/v1
kind: Pipeline
metadata: {name: greeting, namespace: greeting}
spec:
  configMapGenerator:
    - name: greeting
      literals: [text=hello]
      options: {disableNameSuffixHash: true}
  transformers:
    - use: ../labels/labels.wasm
      with: {costCentre: platform}
