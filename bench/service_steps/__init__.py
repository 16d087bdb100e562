"""The steps of `scripts/bench service`.

A step is a function of the booted `System`. It asserts, and returns what it measured. Steps run in
order, and from `runs_as_its_user` on each leaves the service running.
"""
