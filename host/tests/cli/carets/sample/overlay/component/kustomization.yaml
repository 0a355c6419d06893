kind: Component
commonAnnotations: {team: web}
