"""Finding the workloads in files, folders, charts and kustomizations."""
