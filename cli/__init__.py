"""The command line: one thin module for each command, which imports its work lazily."""
