# kfx build examples/kubebench/config.yaml
apiVersion: kfx/v1
kind: Pipeline
metadata:
  name: benchmark
  namespace: kubeflow
spec:
  sources:
    - manifests: job.yaml
  transformers:
    - use: ./kubebench.wasm
      with:
        workflowAgent:
          container:
            image: gcr.io/kubeflow-images-public/kubebench/workflow-agent:bc682c1
