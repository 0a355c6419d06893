configMapGenerator:
  - name: dex
    envs: [params.env]
