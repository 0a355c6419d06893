apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app: web
    owner: platform
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings-296t58th6g
        image: mirror.example/docker.io/library/nginx:1
        name: web
---
apiVersion: v1
data:
  version: "1.10"
kind: ConfigMap
metadata:
  labels:
    owner: platform
  name: dex-dg4tf7c7b7
  namespace: auth
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    owner: platform
  name: web
---
apiVersion: v1
data:
  shell: ${env:TEAM}
  team: ml
  tier: gold
kind: ConfigMap
metadata:
  labels:
    owner: platform
  name: settings-296t58th6g
---
apiVersion: v1
data:
  text: b25lIGxpbmU=
kind: Secret
metadata:
  labels:
    owner: platform
  name: key-29c7m26c9b
type: Opaque
