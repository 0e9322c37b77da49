apiVersion: v2
name: podfit
description: Sizes pods' memory to the nodes that they can run on, and rejects pods that fit none.
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.28.0-0"
