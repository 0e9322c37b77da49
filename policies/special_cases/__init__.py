"""When podfit stands back: the table, and the signs by which its rows know a pod."""
