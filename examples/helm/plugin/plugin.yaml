# Makes `kfx fn` a post-renderer for Helm 4. kfx must be on the PATH.
apiVersion: v1
type: postrenderer/v1
name: kfx
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kfx
      args: [fn]
