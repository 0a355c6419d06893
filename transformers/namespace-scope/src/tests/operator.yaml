apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, namespace: ops}
spec:
  template:
    metadata: {labels: {app: trainer}}
    spec:
      serviceAccountName: trainer
      containers:
        - name: main
          image: example.com/tf_operator:1
          args: [--config=trainer]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: trainer, namespace: ops}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trainer, namespace: ops}
---
apiVersion: v1
kind: Service
metadata: {name: trainer, namespace: ops}
spec: {selector: {app: trainer}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: trainer}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: trainer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trainer}
subjects: [{kind: ServiceAccount, name: trainer, namespace: ops}]
