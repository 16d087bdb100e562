"""What people call each kind of alert."""

TITLES = {
    "over_temperature": "Too hot",
    "co2": "CO2",
    "odour_change": "Smell has changed",
    "unfamiliar_odour": "Unfamiliar smell",
    "ffa": "Fatty acids",
    "phytosterol": "Phytosterols",
    "bus_fault": "Bus down",
    "fumigation_unknown": "Under fumigation?",
    "store_fault": "Nothing is being stored",
    "disk_low": "Disk nearly full",
    "test": "Test alert",
}


def alert_title(kind: str) -> str:
    return TITLES.get(kind, kind.replace("_", " ").capitalize())
