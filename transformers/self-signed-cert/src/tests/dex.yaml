apiVersion: apps/v1
kind: Deployment
metadata: {name: dex, namespace: auth}
spec:
  template:
    metadata: {labels: {app: dex}}
    spec:
      containers:
        - name: server
          image: mirror.example:5000/dexidp/dex:v2
          ports: [{name: web, containerPort: 5556}]
          readinessProbe: {httpGet: {port: web, path: /dex/healthz}}
          livenessProbe: {httpGet: {port: 5558, path: /healthz/live}}
      volumes: [{name: config, configMap: {name: dex}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dex, namespace: auth}
data:
  config.yaml: |
    issuer: http://dex.auth.svc.cluster.local:5556/dex
    web:
      http: 0.0.0.0:5556
    staticPasswords:  # one, to start with
    - userID: "1234"
---
apiVersion: v1
kind: Service
metadata: {name: dex, namespace: auth}
spec:
  selector: {app: dex}
  ports: [{name: http, port: 5556, targetPort: web}]
