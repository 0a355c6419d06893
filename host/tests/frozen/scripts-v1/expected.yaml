apiVersion: v1
data:
  base64: aYg==
  counts: '[2, 3, 1]'
  json: |-
    [
      1,
      2.5
    ]
  live: None
  set: "1"
  yaml: |
    a: 1 # one
    b: 2
kind: ConfigMap
metadata:
  name: new
  namespace: shop
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: shop
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    kind: Pod
  labels:
    app: web
  name: web
  namespace: shop
spec:
  containers:
  - image: web:1.10
    name: web
  nodeSelector:
    pool: general
