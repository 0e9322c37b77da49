apiVersion: v1
kind: Pod
metadata:
  name: cache
spec:
  containers:
    - name: app
      image: example.com/cache:1
      resources:
        limits: {memory: 20Gi}
