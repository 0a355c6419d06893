apiVersion: kfdef.apps.kubeflow.org/v1
kind: KfDef
metadata:
  name: sample
  namespace: prod
spec:
  repos:
    - name: manifests
      uri: repo
  applications:
    - name: app
      kustomizeConfig:
        overlays:
          - big
        parameters:
          - value: red
            name: colour
        repoRef:
          name: manifests
          path: app
