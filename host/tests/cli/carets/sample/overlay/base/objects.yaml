apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  replicas: 1
  template:
    spec:
      containers: [{name: web, image: "nginx:1", args: [a.b, $(SERVICE)]}]
---
{apiVersion: v1, kind: Service, metadata: {name: web}}
