"""Where a password, key or certificate is: beside the config, or among systemd's credentials."""

import os
from pathlib import Path

CREDENTIALS = "$CREDENTIALS_DIRECTORY"
SERVICE_CREDENTIALS = "/run/credentials/granaryd.service"  # for commands run beside the service


def is_credential(name: str | Path) -> bool:
    return str(name).startswith(f"{CREDENTIALS}/")


def plan_secret(name: str, config_path: Path) -> Path:
    """A credential keeps the variable, so that the config is the same for every process."""
    return Path(name) if is_credential(name) else config_path.parent / name


def locate_secret(path: Path) -> Path:
    if not is_credential(path):
        return path
    return Path(os.environ.get("CREDENTIALS_DIRECTORY", SERVICE_CREDENTIALS), *path.parts[1:])
