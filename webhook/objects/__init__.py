"""Kubernetes objects as they are sent, and their translation for `policies`.

The structs name only the fields that podfit reads. The rest is skipped without being built, which
is fast, and keeps private data out of memory, logs and snapshots.
"""
