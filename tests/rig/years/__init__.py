"""Storage years with faults, from a seed: the real daemon between simulated edges."""
