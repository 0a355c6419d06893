cpu: 0.5
memory: 128Mi
