"""One module or folder a command. Results go to stdout, and everything else to stderr."""
