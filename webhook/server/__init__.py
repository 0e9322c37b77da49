"""A replica of the webhook server: its life from start-up to draining, and its HTTP requests."""
