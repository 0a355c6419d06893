# Every key of a kfx/v1 Pipeline.
apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: Every key
  namespace: frozen
spec:
  repos:
    - {name: ours, uri: repo}
  sources:
    - {kustomize: app, repo: ours, name: web}
    - kfdef: kfdef.yaml
      applications: [dex]
      set: {dex.version: 1.10}
    - pipeline: base.yaml
  components: [component]
  patches:
    - target: {kind: Deployment}
      patch: '[{"op": "add", "path": "/spec/replicas", "value": 2}]'
  configMapGenerator:
    - name: settings
      literals: ["team=${env:TEAM}", "tier=${env:UNSET:-gold}", "shell=$${env:TEAM}"]
  secretGenerator:
    - name: key
      literals: ["text=${file:line.txt}"]
  transformers:
    - use: ordering
      with: {strategy: as-is}
    - use: image-override
      with: {mirror: mirror.example}
      select:
        - group: apps
          version: v1
          kind: Deployment
          name: we.*
          namespace: ""
          labelSelector: app=web
          annotationSelector: "!skip"
      exclude: {namespace: kube-system}
      allow: [secrets, lookup]
      limits: {memory: 256Mi, time: 20s}
