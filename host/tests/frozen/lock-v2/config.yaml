apiVersion: kfx/v1
kind: Pipeline
metadata: {name: shop, namespace: shop}
spec:
  sources:
    - {helm: web, chartRepo: 'http://127.0.0.1:42471', version: 1.2.0, release: indexed}
    - {helm: 'oci://127.0.0.1:33599/charts/web', version: ^1, release: pushed}
