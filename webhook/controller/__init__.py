"""The process that watches pods, which the webhook server never does."""
