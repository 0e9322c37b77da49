"""`podfit check`: a result for each workload, and the formats that it is shown in."""
