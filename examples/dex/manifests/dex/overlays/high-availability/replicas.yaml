apiVersion: apps/v1
kind: Deployment
metadata:
  name: dex
spec:
  replicas: 2
