# Valid objects of the kinds, and with the fields, that Kubeflow does not have.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: batch}
value: 100
preemptionPolicy: Never
---
apiVersion: v1
kind: Pod
metadata: {name: shell, labels: {app: shell}}
spec:
  restartPolicy: Never
  hostname: shell
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53]}
  hostAliases: [{ip: 192.0.2.1, hostnames: [db.example.org]}]
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - {key: gpu, operator: Equal, value: a100, effect: NoSchedule}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: shell}}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [matchExpressions: [{key: pool, operator: In, values: [general]}]]
  initContainers:
    - {name: proxy, image: "proxy:1", restartPolicy: Always, readinessProbe: {grpc: {port: 9000}}}
  containers:
    - name: shell
      image: shell:1
      resources:
        requests: {cpu: 250m, memory: 64Mi}
        limits: {cpu: 1, memory: 1Gi, example.org/gpu: 1}
      lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
      volumeMounts: [{name: files, mountPath: /files, subPath: a}]
  volumes:
    - name: files
      projected:
        sources:
          - configMap: {name: settings, items: [{key: a, path: a, mode: 256}]}
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "30 2 * * mon-fri"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 2
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: backup, image: "backup:1", envFrom: [{secretRef: {name: login}, prefix: DB_}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  completions: 3
  completionMode: Indexed
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "migrate:1"}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: nginx
  tls: [{hosts: ["*.example.org"], secretName: tls}]
  rules:
    - host: web.example.org
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /api, pathType: Exact, backend: {service: {name: api, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: egress}
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to: [ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}]
      ports: [{protocol: UDP, port: 53}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteMany]
  persistentVolumeReclaimPolicy: Retain
  nfs: {server: nfs.example.org, path: /exports}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disk.example.org
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
parameters: {type: ssd}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {requests.cpu: "20", pods: "100"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits: [{type: Container, default: {memory: 512Mi}, defaultRequest: {memory: 128Mi}}]
---
apiVersion: v1
kind: Secret
metadata: {name: pull}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations: [rule: "self.metadata.name.startsWith('pool')"]
          properties:
            spec:
              type: object
              required: [mode, max]
              x-kubernetes-validations:
                - {rule: "self.min <= self.max", message: min is above max, fieldPath: .min}
                - rule: "self.mode != 'Spot' || has(self.max__dash__price)"
                - rule: "self.?__namespace__.orValue('x').size() > 0"
                - rule: "self.max == oldSelf.max"
              properties:
                mode: {type: string, enum: [Spot, Reserved], default: Reserved}
                min: {type: integer, minimum: 0, default: 1}
                max: {type: integer, maximum: 1000, multipleOf: 5}
                max-price: {type: number, x-kubernetes-validations: [rule: "self > 0.0 && self < 100.0"]}
                namespace: {type: string, maxLength: 63, pattern: "^[a-z]*$"}
                memory: {type: string, maxLength: 20, x-kubernetes-validations: [rule: "isQuantity(self) && quantity(self).isGreaterThan(quantity('1Mi'))"]}
                idle: {type: string, format: duration, x-kubernetes-validations: [rule: "self >= duration('1m')"]}
                since: {type: string, format: date-time, x-kubernetes-validations: [rule: "self > timestamp('2020-01-01T00:00:00Z')"]}
                link: {type: string, maxLength: 99, x-kubernetes-validations: [rule: "isURL(self) && url(self).getScheme() == 'https' && url(self).getHostname().endsWith('.org') && url(self).getPort() == '8443'"]}
                gateway: {type: string, format: ipv4}
                port: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [rule: "type(self) == string ? self == 'http' : self > 0"]}
                steps: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-validations: [rule: "self.isSorted() && self.sum() <= 100"]}
                zones: {type: array, minItems: 1, x-kubernetes-list-type: set, items: {type: string, minLength: 1}}
                labels:
                  type: object
                  maxProperties: 4
                  additionalProperties: {type: string, maxLength: 30}
                  x-kubernetes-validations: [rule: "self.all(key, self[key].lowerAscii() == self[key])"]
                disks:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    oneOf: [required: [size], required: [image]]
                    properties: {name: {type: string}, size: {type: integer}, image: {type: string}}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                opaque: {type: object}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: example.org/v1
kind: Pool
metadata: {name: pool}
spec:
  mode: Spot
  min: 2
  max: 10
  max-price: 3
  namespace: team
  memory: 2Gi
  idle: 10m
  since: "2026-01-01T00:00:00Z"
  gateway: 192.0.2.1
  link: https://pool.example.org:8443/a
  port: http
  steps: [10, 20, 70]
  zones: [a, b]
  labels: {team: data}
  disks: [{name: boot, image: linux}, {name: data, size: 10}]
  extra: {any: {thing: 1}}
  opaque: {}
  template: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
