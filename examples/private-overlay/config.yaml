# yaml-language-server: $schema=../../docs/pipeline.schema.json
apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: dex
  namespace: auth
spec:
  repos:
    - name: manifests
      uri: https://github.com/kubeflow/manifests/archive/ef152a9ce.tar.gz # Kubeflow 1.10
  sources:
    - kustomize: common/dex/overlays/oauth2-proxy
      repo: manifests
  components:
    - corp
  secretGenerator:
    - name: dex-connector
      namespace: auth
      literals:
        - CORP_CLIENT_SECRET=${env:CORP_CLIENT_SECRET:-change-me}
  transformers:
    - use: proxy-env
      with:
        httpsProxy: http://proxy.corp.example:3128
        noProxy: [.corp.example, 10.0.0.0/8]
    - use: config-merge
      with:
        name: dex
        key: config.yaml
        merge:
          # A connector sends the browser back to the issuer, so that must be public.
          issuer: https://kubeflow.corp.example/dex
          connectors:
            - type: oidc
              id: corp
              name: Corporate login
              config:
                issuer: https://idp.example.com
                clientID: kubeflow
                clientSecret: $CORP_CLIENT_SECRET
                redirectURI: https://kubeflow.corp.example/dex/callback
