"""Grading milled rice. Planning is in `training.milling`, which shares these functions."""
