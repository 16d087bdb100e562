"""The part of the daemon that each of its own alerts is about, for `status` and the page."""

PARTS = {
    "store_fault": "store",
    "store_damaged": "store",
    "store_restored": "store",
    "disk_low": "store",
    "data_dropped": "store",
    "backup_failed": "store",
    "clock_fault": "clock",
}
