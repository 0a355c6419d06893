{apiVersion: v1, kind: ServiceAccount, metadata: {name: extra}}
