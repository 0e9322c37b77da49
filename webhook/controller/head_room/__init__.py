"""The job that keeps each node's offer of head room up to date."""
