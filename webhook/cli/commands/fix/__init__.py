"""`podfit fix`: its plan, carrying that out, and the text and JSON of both."""
