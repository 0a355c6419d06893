apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  template:
    spec:
      containers:
        - name: bare
          resources: {requests: {cpu: "0.5", memory: 128Mi}}
        - name: limited
          resources: {limits: {memory: 1Gi}, requests: {cpu: "0.5"}}
