apiVersion: kfx/v1
kind: Pipeline
spec:
  sources:
    - manifests: objects.yaml
  transformers:
    - script: |
        for pod in pods():
            pod.setdefault("nodeSelector", {})["pool"] = settings["pool"]
      with: {pool: general}
    - use: ./everything.star
      with: {tag: 1.10}
      exclude: {kind: Secret}
      allow: [lookup]
