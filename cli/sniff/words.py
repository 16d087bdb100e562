"""Phrases that the `sniff` commands share."""


def duration(time_s: float) -> str:
    if time_s < 120:
        return f"{time_s:.0f} s"
    hours, minutes = divmod(round(time_s / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
