"""Input past each limit, given to the real commands under a cap on memory and processor time."""
