"""Reading the config again while the daemon runs. Nothing in it may stop the daemon."""

from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.mqtt import LOGIN_KEYS
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError


def load_for_reload(running: Config) -> Config:
    config = _load(running)
    if key := _key_that_needs_a_restart(running, config):
        raise InputError(config.path, key, "a reload cannot change it", "Restart the service.")
    return config


def difference_on_disk(running: Config) -> str | None:
    try:
        config = _load(running)
    except InputError as error:
        return f"The config on disk is broken, and the daemon would not start again. {error}"
    if config == running:
        return None
    needs_restart = _key_that_needs_a_restart(running, config)
    cure = "Restart the service." if needs_restart else "Run `granaryd reload`."
    return f"The config or a layout has changed since it was loaded. {cure}"


def _load(running: Config) -> Config:
    try:
        return load_config(running.path)
    except InputError:
        raise
    except Exception as error:
        problem = f"cannot be loaded ({type(error).__name__}: {error})"
        raise InputError(running.path, "", problem, "Undo the last change.") from error


def _key_that_needs_a_restart(running: Config, config: Config) -> str | None:
    broker, earlier = config.broker, running.broker
    changes = {
        "id": config.top.id != running.top.id,
        "state_dir": config.state_dir != running.state_dir,
        "mqtt.url": config.top.mqtt["url"] != running.top.mqtt["url"],
        **{f"mqtt.{key}": getattr(broker, key) != getattr(earlier, key) for key in LOGIN_KEYS},
    }
    return next((key for key, has_changed in changes.items() if has_changed), None)
