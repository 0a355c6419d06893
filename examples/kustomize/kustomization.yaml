# In this folder, with kfx on the PATH:
#   kustomize build --enable-alpha-plugins --enable-exec .
namePrefix: shop-
resources:
  - web.yaml
transformers:
  - kfx.yaml
