apiVersion: apps/v1
kind: Deployment
metadata:
  name: dex
  namespace: auth
spec:
  template:
    spec:
      containers:
        - name: dex
          env:
            - name: CORP_CLIENT_SECRET
              valueFrom:
                secretKeyRef:
                  name: dex-connector
                  key: CORP_CLIENT_SECRET
