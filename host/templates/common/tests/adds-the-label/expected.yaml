apiVersion: v1
data:
  text: hello
kind: ConfigMap
metadata:
  labels:
    example.com/team: platform
  name: greeting
