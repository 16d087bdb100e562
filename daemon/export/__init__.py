"""A site's past as files: for spreadsheets, and for `replay`, `train` and `lab import`."""
