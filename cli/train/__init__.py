"""`granaryd train`, and what it shares with `mill plan`."""
