"""`granaryd replay`: what would have been raised on a log."""
