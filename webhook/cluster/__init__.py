"""What podfit reads from a cluster or a snapshot of one, and the little that it writes."""
