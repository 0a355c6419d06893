# An Argo CD config management plugin. It is no cluster object: mount it at
# /home/argocd/cmp-server/config/plugin.yaml in a sidecar of argocd-repo-server that has sh and kfx on
# its PATH, runs /var/run/argocd/argocd-cmp-server as user 999, and has a /tmp of its own.
# Set XDG_CACHE_HOME there to a writable folder, or every transformer is compiled on every sync.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: kfx
spec:
  discover:
    fileName: ./kfx.yaml
  generate:
    # Argo CD would answer empty output by pruning everything, so that is made a failure.
    command: [sh, -ec]
    args:
      - |
        kfx build kfx.yaml --locked > .objects
        test -s .objects || { echo "kfx.yaml gives no objects" >&2; exit 1; }
        cat .objects
