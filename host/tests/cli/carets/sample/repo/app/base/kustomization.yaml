configMapGenerator: [{name: app, env: params.env}]
