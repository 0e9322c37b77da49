"""`podfit audit`: the counts that it gathers, and their text and JSON."""
