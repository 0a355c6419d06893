apiVersion: kfdef.apps.kubeflow.org/v1
kind: KfDef
metadata: {name: frozen, namespace: auth}
spec:
  repos:
    - {name: ours, uri: replaced-by-the-pipeline}
  applications:
    - name: dex
      kustomizeConfig: {repoRef: {name: ours, path: dex}}
    - name: left-out
      kustomizeConfig: {repoRef: {name: ours, path: app}}
