"""The web page: a server on its own thread, the views that it answers with, and static files."""
