"""podfit's own certificates, as pure functions of (stored state, now), and the TLS context."""
