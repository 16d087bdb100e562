"""Labelled sniffs for training: taken on request, or exported from the store."""
