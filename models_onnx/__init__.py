"""The shipped models, and the code that checks and runs one."""
