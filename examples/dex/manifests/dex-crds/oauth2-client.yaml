apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: oauth2clients.dex.coreos.com
spec:
  group: dex.coreos.com
  scope: Namespaced
  names: {kind: OAuth2Client, plural: oauth2clients}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
