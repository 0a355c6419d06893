apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  containers: [{name: web, image: web}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: old, namespace: shop}
data: {config.yaml: "a: 1 # one\n"}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
