apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: prod
resources:
  - base
components:
  - component
openapi:
  version: v1.21.2
configMapGenerator:
  - name: settings
    behavior: create
    literals:
      - c=d
    envs:
      - settings.env
    files:
      - patch.yaml
    options:
      immutable: true
      labels:
        a: b
labels:
  - pairs:
      team: web
    fields:
      - kind: Service
        path: spec/selector
        create: true
patches:
  - options:
      allowNameChange: false
    path: patch.yaml
  - target:
      group: apps
      kind: Deployment
      name: web
      labelSelector: tier=front
      annotationSelector: team
    path: operations.yaml
  - target:
      kind: Service
    patch: |
      - value: ClusterIP
        op: add
        path: /spec/type
      - from: /spec/type
        op: copy
        path: /spec/sessionAffinity
  - patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: web
      spec:
        $patch: merge
patchesStrategicMerge:
  - |
    apiVersion: v1
    kind: Service
    metadata:
      name: web
    spec:
      $patch: merge
patchesJson6902:
  - target:
      kind: Deployment
      name: web
    path: operations.yaml
replicas:
  - count: 2
    name: web
images:
  - newTag: "2"
    name: nginx
replacements:
  - source:
      kind: Service
      name: web
      fieldPath: metadata.name
    targets:
      - select:
          kind: Deployment
          labelSelector: tier=front
        reject:
          - kind: Service
            annotationSelector: other
        fieldPaths:
          - spec.template.spec.containers.[name=web].args.0
        options:
          delimiter: .
          index: 1
  - targets: []
    path: replacements.yaml
transformers:
  - |
    apiVersion: builtin
    kind: PatchTransformer
    metadata:
      name: inline
    target:
      kind: Deployment
    path: operations.yaml
vars:
  - name: SERVICE
    objref:
      apiVersion: v1
      kind: Service
      name: web
    fieldref:
      fieldPath: metadata.name
sortOptions:
  order: fifo
buildMetadata:
  - managedByLabel
