apiVersion: kfx/v1
kind: Pipeline
spec:
  repos:
    - {name: archive, uri: "https://files.corp.example/r.tar.gz?ref=v1&token=abc"}
    - {name: git, uri: "git::https://git.corp.example/r.git//app?ref=main"}
  sources:
    - {manifests: app, repo: archive}
    - {manifests: map.yaml, repo: git}
    - manifests: https://files.corp.example/map.yaml
  transformers:
    - use: https://files.corp.example/labels.wasm
      with: {costCentre: "4711"}
