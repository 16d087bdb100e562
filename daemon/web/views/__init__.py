"""What the page asks for. Each view is a function of a scene, and runs on a worker thread."""
