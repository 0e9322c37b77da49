"""What is known of a pod that is already in the cluster."""
