# The lists of Kubernetes 1.21 that merge, and the fields that lead to them, as OpenAPI v2
# definitions. A definition is named after its kind; a built-in kind that has none is an `Object`.

MergedByValue: &by-value
  x-kubernetes-patch-strategy: merge
MergedByName: &by-name
  <<: *by-value
  x-kubernetes-patch-merge-key: name
MergedByType: &by-type
  <<: *by-value
  x-kubernetes-patch-merge-key: type
MergedByIp: &by-ip
  <<: *by-value
  x-kubernetes-patch-merge-key: ip

Object:
  properties: &object
    metadata: &metadata
      properties:
        finalizers: *by-value
        ownerReferences: {<<: *by-value, x-kubernetes-patch-merge-key: uid}

APIService: &with-conditions
  properties: &conditions
    <<: *object
    status:
      properties:
        conditions: *by-type
Namespace: *with-conditions
PersistentVolumeClaim: *with-conditions
PodDisruptionBudget: *with-conditions

EphemeralContainer: &ephemeral-container
  properties: &container
    env: *by-name
    volumeDevices: {<<: *by-value, x-kubernetes-patch-merge-key: devicePath}
    volumeMounts: {<<: *by-value, x-kubernetes-patch-merge-key: mountPath}

Containers: &containers
  <<: *by-name
  items: &full-container
    properties:
      <<: *container
      ports: {<<: *by-value, x-kubernetes-list-map-keys: [containerPort, protocol]}

Pod: &pod
  properties:
    <<: *object
    spec: &pod-spec
      properties:
        containers: *containers
        ephemeralContainers: {<<: *by-name, items: *ephemeral-container}
        hostAliases: *by-ip
        imagePullSecrets: *by-name
        initContainers: *containers
        topologySpreadConstraints:
          <<: *by-value
          x-kubernetes-list-map-keys: [topologyKey, whenUnsatisfiable]
        volumes: *by-name
    status:
      properties:
        conditions: *by-type
        podIPs: *by-ip

# A user's schema may refer to these.
Container: *full-container
ObjectMeta: *metadata
PodSpec: *pod-spec
PodTemplateSpec: *pod

PodTemplate:
  properties:
    <<: *object
    template: *pod

Deployment: &workload
  properties:
    <<: *conditions
    spec:
      properties:
        template: *pod
DaemonSet: *workload
Job: *workload
ReplicaSet: *workload
ReplicationController: *workload
StatefulSet: *workload

CronJob:
  properties:
    <<: *object
    spec:
      properties:
        jobTemplate: *workload

Service:
  properties:
    <<: *conditions
    spec:
      properties:
        ports: {<<: *by-value, x-kubernetes-list-map-keys: [port, protocol]}

ServiceAccount:
  properties:
    <<: *object
    secrets: *by-name

MutatingWebhookConfiguration: &webhooks
  properties:
    <<: *object
    webhooks: *by-name
ValidatingWebhookConfiguration: *webhooks

CSINode:
  properties:
    <<: *object
    spec:
      properties:
        drivers: *by-name

ComponentStatus:
  properties:
    <<: *object
    conditions: *by-type

Node:
  properties:
    <<: *object
    spec:
      properties:
        podCIDRs: *by-value
    status:
      properties:
        addresses: *by-type
        conditions: *by-type
