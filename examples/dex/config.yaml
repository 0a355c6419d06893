# yaml-language-server: $schema=../../docs/pipeline.schema.json
apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: dex-example
  namespace: auth
spec:
  sources:
    - kfdef: kfdef.yaml
  transformers:
    - use: image-override
      with:
        mirror: registry.corp.example/mirror
    - use: proxy-env
      with:
        httpsProxy: "${env:CORP_PROXY:-http://proxy.corp.example:3128}"
        noProxy: [.corp.example, 10.0.0.0/8]
    - use: self-signed-cert
    - use: ordering
