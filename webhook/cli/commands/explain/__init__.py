"""`podfit explain`: advice on one pod, and its text and JSON."""
