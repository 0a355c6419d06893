apiVersion: dex.coreos.com/v1
kind: OAuth2Client
metadata:
  name: mnwgts7sttsiiirdeu # Dex derives this from the id
id: cli
name: Command-line tools
public: true
