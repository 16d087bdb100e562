"""What is worth an alert, and an alert's life. No I/O and no clock."""
