apiVersion: apps/v1
kind: Deployment
metadata:
  name: dex
spec:
  template:
    spec:
      serviceAccountName: dex
      containers:
        - name: dex
          image: ghcr.io/dexidp/dex
          command: [dex, serve, /etc/dex/cfg/config.yaml]
          ports:
            - containerPort: 5556
          readinessProbe:
            httpGet: {path: /dex/healthz, port: 5556}
          volumeMounts:
            - {name: config, mountPath: /etc/dex/cfg}
      volumes:
        - name: config
          configMap: {name: dex}
