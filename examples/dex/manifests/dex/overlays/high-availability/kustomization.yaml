bases:
  - ../../base
resources:
  - disruption-budget.yaml
patchesStrategicMerge:
  - replicas.yaml
