"""The config file: its schema, its loading and the checks of its wiring."""
