resources:
  - oauth2-client.yaml
