apiVersion: v1
kind: Service
metadata:
  name: dex
spec:
  ports:
    - {name: dex, port: 5556}
