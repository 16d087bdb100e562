"""One archive of a site: making it while the daemon runs, and putting it back."""
