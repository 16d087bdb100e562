"""What has happened, as the page, reports and exports read it."""
