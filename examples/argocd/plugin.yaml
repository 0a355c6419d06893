# An Argo CD config management plugin. It is no cluster object: mount it at
# /home/argocd/cmp-server/config/plugin.yaml in a sidecar of argocd-repo-server that has kfx on its
# PATH, runs /var/run/argocd/argocd-cmp-server as user 999, and has a /tmp of its own.
# Set XDG_CACHE_HOME there to a writable folder, or every transformer is compiled on every sync.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: kfx
spec:
  discover:
    fileName: ./kfx.yaml
  generate:
    command: [kfx, build, kfx.yaml, --locked]
