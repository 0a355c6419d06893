commonLabels:
  app: dex
resources:
  - rbac.yaml
  - config.yaml
  - deployment.yaml
  - service.yaml
images:
  - name: ghcr.io/dexidp/dex
    newTag: v2.41.1
configMapGenerator:
  - name: dex-parameters
    envs: [params.env]
generatorOptions:
  disableNameSuffixHash: true
vars:
  - name: issuer
    objref: {apiVersion: v1, kind: ConfigMap, name: dex-parameters}
    fieldref: {fieldpath: data.issuer}
  - name: log_level
    objref: {apiVersion: v1, kind: ConfigMap, name: dex-parameters}
    fieldref: {fieldpath: data.log_level}
configurations:
  - params.yaml
