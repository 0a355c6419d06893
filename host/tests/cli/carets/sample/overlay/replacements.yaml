[{sourceValue: blue, targets: [{select: {kind: Service}, fieldPaths: [metadata.annotations.team]}]}]
