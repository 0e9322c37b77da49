"""Files as people save them: manifests, snapshots and settings, in YAML or JSON."""
