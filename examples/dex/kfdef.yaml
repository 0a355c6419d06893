apiVersion: kfdef.apps.kubeflow.org/v1
kind: KfDef
metadata:
  namespace: auth
spec:
  repos:
    - name: manifests
      uri: manifests
  applications:
    - name: dex
      kustomizeConfig:
        repoRef: {name: manifests, path: dex}
        overlays: [high-availability, cli-client]
        parameters:
          - {name: issuer, value: "http://dex.auth.svc.cluster.local:5556/dex"}
          - {name: log_level, value: debug}
    - name: dex-crds
      kustomizeConfig:
        repoRef: {name: manifests, path: dex-crds}
