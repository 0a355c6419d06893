apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: sample
  namespace: prod
spec:
  repos:
    - name: upstream
      uri: repo
  sources:
    - name: web
      kustomize: overlay/base
    - name: other
      repo: upstream
      manifests: extra.yaml
    - applications:
        - app
      set:
        app.colour: blue
      kfdef: kfdef.yaml
  patches:
    - target:
        kind: Deployment
        name: web
      path: overlay/patch.yaml
  configMapGenerator:
    - name: more
      literals:
        - a=b
  transformers:
    - select:
        kind: Deployment
        name: web
        labelSelector: tier=front
      exclude:
        - kind: Service
          namespace: other
      limits:
        memory: 256Mi
        time: 1m
      allow:
        - secrets
      with:
        mirror: registry.example/mirror
      use: image-override
