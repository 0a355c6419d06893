apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: ghcr.io/dexidp/dex
    newName: registry.corp.example/identity/dex
    newTag: v2.41.1-corp.1
patches:
  - path: client-secret.yaml
