"""The questions about the broker. Its password gets a file of its own."""

from pathlib import Path
from urllib.parse import urlsplit

import click

from granaryd.cli.common import LOCAL_BROKER
from granaryd.cli.init import ask
from granaryd.cli.init.draft import Draft
from granaryd.daemon.config.mqtt import parse_broker
from granaryd.daemon.errors import InputError
from granaryd.daemon.paths import exists

PASSWORD_FILE = "mqtt-password"


def ask_about_broker(draft: Draft, folder: Path) -> None:
    def parse_url(url: str) -> str:
        try:
            broker = parse_broker(url, "Your answer")
        except InputError as error:
            raise click.UsageError(str(error)) from error
        if broker.password and not broker.username:
            raise click.UsageError("A password needs a user. Write USER@ before the host.")
        if broker.username and exists(taken := folder / PASSWORD_FILE):
            raise click.UsageError(f"{taken} is there. Move it aside.")
        return url

    def parse_ca_file(name: str) -> str:
        if name and not Path(name).is_file():
            raise click.UsageError("There is no such file.")
        return name and str(Path(name).absolute())

    url = ask.ask("The MQTT broker, with USER@ if it wants a login", LOCAL_BROKER, parse_url)
    broker, parts = parse_broker(url, "Your answer"), urlsplit(url)
    keys = draft.sections["mqtt"] = {"url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
    if broker.username:
        keys["username"] = broker.username
        password = broker.password or click.prompt(
            "Its password (Enter for none)", "", hide_input=True, show_default=False
        )
        if password:
            keys["password_file"], draft.files[PASSWORD_FILE] = PASSWORD_FILE, f"{password}\n"
    question = "The file of its certificate authority (Enter for the system's)"
    if broker.tls and (ca_file := ask.ask(question, "", parse_ca_file)):
        keys["ca_file"] = ca_file
