apiVersion: kubeflow.org/v1alpha2
kind: KubebenchJob
metadata:
  name: resnet
  namespace: kubeflow
  labels: {team: vision}
spec:
  serviceAccount: benchmarks
  volumes:
    - name: config
      configMap: {name: resnet-manifests}
    - name: images
      persistentVolumeClaim: {claimName: imagenet}
  managedVolumes:
    experimentVolume:
      name: experiments
      persistentVolumeClaim: {claimName: experiments}
    workflowVolume:
      name: scratch
      emptyDir: {}
  workflowAgent:
    container:
      volumeMounts:
        - {name: config, mountPath: /config}
  tasks:
    - name: serve
      resource:
        manifest: |
          apiVersion: v1
          kind: Service
          metadata: {name: resnet}
          spec: {clusterIP: None}
    - name: train
      dependencies: [serve]
      resource:
        manifestFrom: {path: /config/tfjob.yaml}
        volumeMounts:
          - {name: images, mountPath: /data}
        options:
          mountManagedVolumes: true
          autoWatch: {timeout: 5m}
          autoDelete: true
          numCopies: 2
    - name: report
      dependencies: [train]
      container:
        image: busybox:1.37
        command: [ls, /kubebench/experiments]
