"""`podfit demo`, with its sample cluster and pods."""
