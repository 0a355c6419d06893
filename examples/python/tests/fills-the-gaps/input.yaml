apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  template:
    spec:
      containers:
        - name: bare
        - name: limited
          resources: {limits: {memory: 1Gi}}
