apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dex
spec:
  minAvailable: 1
  selector:
    matchLabels:
      app: dex
