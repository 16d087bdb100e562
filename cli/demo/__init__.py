"""The demo: the simulator, a broker and the real daemon in one program."""
