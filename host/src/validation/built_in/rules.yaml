# What the API server requires of its own types, beyond their schemas. `rules.rs` has the format.

meta.v1.LabelSelector:
  formats: {matchLabels: labels}
meta.v1.LabelSelectorRequirement:
  required: [key, operator]
  formats: {key: qualified-name, values: label-value}
  choices: {operator: [In, NotIn, Exists, DoesNotExist]}
meta.v1.OwnerReference:
  required: [apiVersion, kind, name, uid]

# Workloads

apps.v1.Deployment: {required: [spec]}
apps.v1.DeploymentSpec:
  required: [selector, template]
  min: {minReadySeconds: 0, progressDeadlineSeconds: 1, replicas: 0, revisionHistoryLimit: 0}
apps.v1.DeploymentStrategy:
  choices: {type: [Recreate, RollingUpdate]}
apps.v1.RollingUpdateDeployment:
  formats: {maxSurge: share, maxUnavailable: share}
apps.v1.DaemonSet: {required: [spec]}
apps.v1.DaemonSetSpec:
  required: [selector, template]
  min: {minReadySeconds: 0, revisionHistoryLimit: 0}
apps.v1.DaemonSetUpdateStrategy:
  choices: {type: [OnDelete, RollingUpdate]}
apps.v1.RollingUpdateDaemonSet:
  formats: {maxSurge: share, maxUnavailable: share}
apps.v1.ReplicaSet: {required: [spec]}
apps.v1.ReplicaSetSpec:
  required: [selector, template]
  min: {minReadySeconds: 0, replicas: 0}
apps.v1.StatefulSet: {required: [spec]}
apps.v1.StatefulSetSpec:
  required: [selector, template]
  choices: {podManagementPolicy: [OrderedReady, Parallel]}
  min: {minReadySeconds: 0, replicas: 0}
apps.v1.StatefulSetUpdateStrategy:
  choices: {type: [OnDelete, RollingUpdate]}
apps.v1.RollingUpdateStatefulSetStrategy:
  min: {partition: 0}
apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy:
  choices: {whenDeleted: [Delete, Retain], whenScaled: [Delete, Retain]}
batch.v1.Job: {required: [spec]}
batch.v1.JobSpec:
  required: [template]
  notEmpty: [completionMode]
  choices: {completionMode: [Indexed, NonIndexed]}
  min: {activeDeadlineSeconds: 0, backoffLimit: 0, completions: 0, parallelism: 0, ttlSecondsAfterFinished: 0}
batch.v1.JobTemplateSpec: {required: [spec]}
batch.v1.CronJob: {required: [spec]}
batch.v1.CronJobSpec:
  required: [jobTemplate, schedule]
  choices: {concurrencyPolicy: [Allow, Forbid, Replace]}
  min: {failedJobsHistoryLimit: 0, startingDeadlineSeconds: 0, successfulJobsHistoryLimit: 0}
policy.v1.PodDisruptionBudgetSpec:
  formats: {maxUnavailable: share, minAvailable: share}
  choices: {unhealthyPodEvictionPolicy: [AlwaysAllow, IfHealthyBudget]}
  atMostOne: [maxUnavailable, minAvailable]
scheduling.v1.PriorityClass:
  notEmpty: [preemptionPolicy]
  choices: {preemptionPolicy: [Never, PreemptLowerPriority]}

autoscaling.v1.HorizontalPodAutoscaler: {required: [spec]}
autoscaling.v2.HorizontalPodAutoscaler: {required: [spec]}
autoscaling.v1.HorizontalPodAutoscalerSpec: &autoscaler
  required: [maxReplicas, scaleTargetRef]
  min: {maxReplicas: 1, minReplicas: 0}
autoscaling.v2.HorizontalPodAutoscalerSpec: *autoscaler
autoscaling.v1.CrossVersionObjectReference: &scaled
  required: [kind, name]
  formats: {kind: path-segment, name: path-segment}
autoscaling.v2.CrossVersionObjectReference: *scaled
autoscaling.v2.MetricSpec:
  required: [type]
  choices: {type: [ContainerResource, External, Object, Pods, Resource]}
autoscaling.v2.ResourceMetricSource: {required: [name, target]}
autoscaling.v2.MetricTarget:
  required: [type]
  choices: {type: [AverageValue, Utilization, Value]}
  min: {averageUtilization: 1}
autoscaling.v2.HPAScalingPolicy:
  required: [periodSeconds, type, value]
  choices: {type: [Percent, Pods]}
  min: {periodSeconds: 1, value: 1}
  max: {periodSeconds: 1800}
autoscaling.v2.HPAScalingRules:
  choices: {selectPolicy: [Disabled, Max, Min]}
  min: {stabilizationWindowSeconds: 0}
  max: {stabilizationWindowSeconds: 3600}

# Pods

core.v1.Pod: {required: [spec]}
core.v1.PodTemplateSpec: {required: [spec]}
core.v1.PodSpec:
  required: [containers]
  formats:
    hostname: dns-label
    nodeName: dns-subdomain
    nodeSelector: labels
    priorityClassName: dns-subdomain
    runtimeClassName: dns-subdomain
    serviceAccountName: dns-subdomain
    subdomain: dns-label
  choices:
    dnsPolicy: [ClusterFirst, ClusterFirstWithHostNet, Default, None]
    preemptionPolicy: [Never, PreemptLowerPriority]
    restartPolicy: [Always, Never, OnFailure]
  min: {activeDeadlineSeconds: 1}
core.v1.Container:
  required: [image, name]
  formats: {name: dns-label}
  choices:
    imagePullPolicy: [Always, IfNotPresent, Never]
    restartPolicy: [Always, Never, OnFailure]
    terminationMessagePolicy: [FallbackToLogsOnError, File]
core.v1.ContainerPort:
  required: [containerPort]
  formats: {name: port-name}
  choices: {protocol: &protocols [SCTP, TCP, UDP]}
  min: {containerPort: 1, hostPort: 0}
  max: {containerPort: 65535, hostPort: 65535}
core.v1.EnvVar:
  required: [name]
  formats: {name: env-name}
core.v1.EnvVarSource:
  exactlyOne: [configMapKeyRef, fieldRef, fileKeyRef, resourceFieldRef, secretKeyRef]
core.v1.EnvFromSource:
  formats: {prefix: env-name}
  exactlyOne: [configMapRef, secretRef]
core.v1.ConfigMapEnvSource: {required: [name]}
core.v1.SecretEnvSource: {required: [name]}
core.v1.ConfigMapKeySelector: &key-selector
  required: [key, name]
  formats: {key: data-key, name: dns-subdomain}
core.v1.SecretKeySelector: *key-selector
core.v1.ObjectFieldSelector:
  required: [fieldPath]
  choices: {apiVersion: [v1]}
core.v1.ResourceFieldSelector: {required: [resource]}
core.v1.Probe:
  exactlyOne: [exec, grpc, httpGet, tcpSocket]
  min:
    failureThreshold: 0
    initialDelaySeconds: 0
    periodSeconds: 0
    successThreshold: 0
    terminationGracePeriodSeconds: 1
    timeoutSeconds: 0
core.v1.LifecycleHandler:
  exactlyOne: [exec, httpGet, sleep, tcpSocket]
core.v1.ExecAction: {required: [command]}
core.v1.GRPCAction:
  required: [port]
  min: {port: 1}
  max: {port: 65535}
core.v1.HTTPGetAction:
  required: [port]
  formats: {port: port}
  choices: {scheme: [HTTP, HTTPS]}
core.v1.HTTPHeader:
  required: [name]
  formats: {name: header-name}
core.v1.TCPSocketAction:
  required: [port]
  formats: {port: port}
core.v1.SecurityContext:
  min: {runAsGroup: 0, runAsUser: 0}
  max: {runAsGroup: &id 2147483647, runAsUser: *id}
core.v1.PodSecurityContext:
  choices: {fsGroupChangePolicy: [Always, OnRootMismatch]}
  min: {fsGroup: 0, runAsGroup: 0, runAsUser: 0, supplementalGroups: 0}
  max: {fsGroup: *id, runAsGroup: *id, runAsUser: *id, supplementalGroups: *id}
core.v1.SeccompProfile: &profile
  required: [type]
  choices: {type: [Localhost, RuntimeDefault, Unconfined]}
core.v1.AppArmorProfile: *profile
core.v1.Sysctl: {required: [name]}
core.v1.HostAlias:
  required: [ip]
  formats: {hostnames: dns-subdomain, ip: ip}
core.v1.PodDNSConfig:
  formats: {nameservers: ip}
core.v1.Toleration:
  formats: {key: qualified-name}
  choices: {effect: [NoExecute, NoSchedule, PreferNoSchedule], operator: [Equal, Exists]}
core.v1.NodeSelector: {required: [nodeSelectorTerms]}
core.v1.NodeSelectorRequirement:
  required: [key, operator]
  formats: {key: qualified-name}
  choices: {operator: [DoesNotExist, Exists, Gt, In, Lt, NotIn]}
core.v1.PreferredSchedulingTerm:
  required: [weight]
  min: {weight: 1}
  max: {weight: 100}
core.v1.WeightedPodAffinityTerm:
  required: [podAffinityTerm, weight]
  min: {weight: 1}
  max: {weight: 100}
core.v1.PodAffinityTerm:
  required: [topologyKey]
  formats: {namespaces: dns-label, topologyKey: qualified-name}
core.v1.TopologySpreadConstraint:
  required: [maxSkew, topologyKey, whenUnsatisfiable]
  choices: {whenUnsatisfiable: [DoNotSchedule, ScheduleAnyway]}
  min: {maxSkew: 1}

# Volumes

core.v1.Volume:
  required: [name]
  formats: {name: dns-label}
core.v1.VolumeMount:
  required: [mountPath, name]
  formats: {subPath: relative-path, subPathExpr: relative-path}
  choices: {mountPropagation: [Bidirectional, HostToContainer, None]}
  atMostOne: [subPath, subPathExpr]
core.v1.ConfigMapVolumeSource:
  required: [name]
  min: {defaultMode: 0}
  max: {defaultMode: &mode 511}
core.v1.SecretVolumeSource:
  required: [secretName]
  min: {defaultMode: 0}
  max: {defaultMode: *mode}
core.v1.ProjectedVolumeSource: &files
  min: {defaultMode: 0}
  max: {defaultMode: *mode}
core.v1.DownwardAPIVolumeSource: *files
core.v1.DownwardAPIVolumeFile:
  required: [path]
  formats: {path: relative-path}
  exactlyOne: [fieldRef, resourceFieldRef]
core.v1.KeyToPath:
  required: [key, path]
  formats: {path: relative-path}
  min: {mode: 0}
  max: {mode: *mode}
core.v1.ConfigMapProjection: {required: [name]}
core.v1.SecretProjection: {required: [name]}
core.v1.ServiceAccountTokenProjection:
  required: [path]
  min: {expirationSeconds: 600}
core.v1.HostPathVolumeSource:
  required: [path]
  choices: {type: [BlockDevice, CharDevice, Directory, DirectoryOrCreate, File, FileOrCreate, Socket]}
core.v1.NFSVolumeSource: {required: [path, server]}
core.v1.CSIVolumeSource: {required: [driver]}
core.v1.PersistentVolumeClaimVolumeSource: {required: [claimName]}
core.v1.PersistentVolume: {required: [spec]}
core.v1.PersistentVolumeSpec:
  required: [accessModes, capacity]
  formats: {storageClassName: dns-subdomain}
  choices:
    accessModes: &access-modes [ReadOnlyMany, ReadWriteMany, ReadWriteOnce, ReadWriteOncePod]
    persistentVolumeReclaimPolicy: [Delete, Recycle, Retain]
    volumeMode: [Block, Filesystem]
core.v1.PersistentVolumeClaimSpec:
  formats: {storageClassName: dns-subdomain}
  choices: {accessModes: *access-modes, volumeMode: [Block, Filesystem]}
storage.v1.StorageClass:
  required: [provisioner]
  notEmpty: [volumeBindingMode]
  choices: {reclaimPolicy: [Delete, Retain], volumeBindingMode: [Immediate, WaitForFirstConsumer]}

# Quotas

core.v1.LimitRangeItem: {required: [type]}

# Networking

core.v1.Service: {required: [spec]}
core.v1.ServiceSpec:
  formats: {externalIPs: ip, selector: labels}
  choices:
    externalTrafficPolicy: [Cluster, Local]
    internalTrafficPolicy: [Cluster, Local]
    ipFamilies: [IPv4, IPv6]
    ipFamilyPolicy: [PreferDualStack, RequireDualStack, SingleStack]
    sessionAffinity: [ClientIP, None]
    type: [ClusterIP, ExternalName, LoadBalancer, NodePort]
core.v1.ServicePort:
  required: [port]
  formats: {appProtocol: qualified-name, name: dns-label}
  choices: {protocol: *protocols}
  min: {nodePort: 0, port: 1}
  max: {nodePort: 65535, port: 65535}
networking.v1.Ingress: {required: [spec]}
networking.v1.IngressSpec:
  formats: {ingressClassName: dns-subdomain}
networking.v1.IngressRule:
  formats: {host: host}
networking.v1.IngressTLS:
  formats: {hosts: host, secretName: dns-subdomain}
networking.v1.HTTPIngressRuleValue: {required: [paths]}
networking.v1.HTTPIngressPath:
  required: [backend, pathType]
  choices: {pathType: [Exact, ImplementationSpecific, Prefix]}
networking.v1.IngressBackend:
  exactlyOne: [resource, service]
networking.v1.IngressServiceBackend:
  required: [name, port]
  formats: {name: dns1035-label}
networking.v1.ServiceBackendPort:
  formats: {name: port-name}
  min: {number: 0}
  max: {number: 65535}
networking.v1.NetworkPolicySpec:
  choices: {policyTypes: [Egress, Ingress]}
networking.v1.NetworkPolicyPort:
  formats: {port: port}
  choices: {protocol: *protocols}
networking.v1.IPBlock:
  required: [cidr]
  formats: {cidr: cidr, except: cidr}

# Access

rbac.v1.PolicyRule: {required: [verbs]}
rbac.v1.AggregationRule: {required: [clusterRoleSelectors]}
rbac.v1.RoleBinding: {required: [roleRef]}
rbac.v1.ClusterRoleBinding: {required: [roleRef]}
rbac.v1.RoleRef:
  required: [kind, name]
  formats: {name: path-segment}
  choices: {apiGroup: [rbac.authorization.k8s.io], kind: [ClusterRole, Role]}
rbac.v1.Subject:
  required: [kind, name]
  choices: {kind: [Group, ServiceAccount, User]}

admissionregistration.v1.MutatingWebhook:
  required: &webhook-needs [admissionReviewVersions, clientConfig, name, sideEffects]
  notEmpty: [failurePolicy, matchPolicy, reinvocationPolicy]
  formats: &webhook-formats {admissionReviewVersions: dns1035-label, name: dns-subdomain}
  choices:
    failurePolicy: [Fail, Ignore]
    matchPolicy: [Equivalent, Exact]
    reinvocationPolicy: [IfNeeded, Never]
    sideEffects: [None, NoneOnDryRun]
  min: {timeoutSeconds: 1}
  max: {timeoutSeconds: 30}
admissionregistration.v1.ValidatingWebhook:
  required: *webhook-needs
  notEmpty: [failurePolicy, matchPolicy]
  formats: *webhook-formats
  choices:
    failurePolicy: [Fail, Ignore]
    matchPolicy: [Equivalent, Exact]
    sideEffects: [None, NoneOnDryRun]
  min: {timeoutSeconds: 1}
  max: {timeoutSeconds: 30}
admissionregistration.v1.WebhookClientConfig: &client
  exactlyOne: [service, url]
admissionregistration.v1.ServiceReference: &service
  required: [name, namespace]
  min: {port: 1}
  max: {port: 65535}
admissionregistration.v1.RuleWithOperations:
  required: [apiGroups, apiVersions, operations, resources]
  choices:
    operations: ['*', CONNECT, CREATE, DELETE, UPDATE]
    scope: ['*', Cluster, Namespaced]
admissionregistration.v1.MatchCondition:
  required: [expression, name]
  formats: {name: qualified-name}

# CRDs

apiextensions.v1.CustomResourceDefinition: {required: [spec]}
apiextensions.v1.CustomResourceDefinitionSpec:
  required: [group, names, scope, versions]
  formats: {group: dns-subdomain}
  choices: {scope: [Cluster, Namespaced]}
apiextensions.v1.CustomResourceDefinitionNames:
  required: [kind, plural]
  formats:
    categories: dns1035-label
    plural: dns1035-label
    shortNames: dns1035-label
    singular: dns1035-label
apiextensions.v1.CustomResourceDefinitionVersion:
  required: [name, schema]
  formats: {name: dns1035-label}
apiextensions.v1.CustomResourceValidation: {required: [openAPIV3Schema]}
apiextensions.v1.CustomResourceColumnDefinition:
  required: [jsonPath, name, type]
  choices:
    format: [byte, date, date-time, double, float, int32, int64, password]
    type: [boolean, date, integer, number, string]
apiextensions.v1.CustomResourceSubresourceScale: {required: [specReplicasPath, statusReplicasPath]}
apiextensions.v1.CustomResourceConversion:
  required: [strategy]
  choices: {strategy: [None, Webhook]}
apiextensions.v1.WebhookConversion:
  required: [clientConfig, conversionReviewVersions]
  formats: {conversionReviewVersions: dns1035-label}
apiextensions.v1.WebhookClientConfig: *client
apiextensions.v1.ServiceReference: *service
