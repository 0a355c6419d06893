# yaml-language-server: $schema=../../docs/pipeline.schema.json
apiVersion: kfx/v1
kind: Pipeline
metadata: {name: platform, namespace: kubeflow}
spec:
  vars:
    replicas: 1
    mirror: registry.corp.example/dev
    enforce: false
  targets:
    dev: {context: dev}
    prod:
      context: prod-eu
      confirm: true
      vars: {replicas: 3, mirror: registry.corp.example/prod, enforce: true}
  decrypt: sops
  repos:
    - {name: manifests, uri: "https://github.com/kubeflow/manifests/archive/ef152a9ce.tar.gz"} # 1.10
  sources:
    - {kustomize: example, repo: manifests}
    - helm: ingress-nginx
      chartRepo: https://kubernetes.github.io/ingress-nginx
      version: 4.12.1
      namespace: ingress
      values:
        controller:
          replicaCount: ${var:replicas}
  secretGenerator:
    - {name: dex-connector, namespace: auth, envs: [connector.env]}
  patches:
    - target: {kind: Deployment, name: dex}
      patch: |
        kind: Deployment
        metadata: {name: dex}
        spec:
          replicas: ${var:replicas}
          template:
            spec:
              containers:
                - name: dex
                  env:
                    - name: CORP_CLIENT_SECRET
                      valueFrom:
                        secretKeyRef: {name: dex-connector, key: CORP_CLIENT_SECRET}
  transformers:
    - use: image-override
      with: {mirror: "${var:mirror}"}
    - script: |
        for service in objects(kind="Service"):
            if service["spec"].get("type") == "LoadBalancer":
                deny(service, "only the ingress controller may be reached from outside")
      exclude: {namespace: ingress}
      when: ${var:enforce}
