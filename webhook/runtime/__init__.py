"""What any long-running podfit process needs: a listener, probes, signals, logs and the clock."""
