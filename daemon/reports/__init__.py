"""Printable reports: each is one HTML file with its pictures inside, and no script."""
