"""`podfit nodes`: nodes by size, and the formats that they are shown in."""
