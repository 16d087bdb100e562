"""Sets the demo up: a simulated granary, a broker, a subscriber and the real daemon."""

import contextlib
import logging
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from granaryd.cli.common import on_stop_signal, print_json
from granaryd.cli.demo.broker import embedded_broker, subscribed
from granaryd.cli.demo.fast_clock import FastClock
from granaryd.cli.demo.screen import live_screen
from granaryd.cli.demo.story import NOTICE, Story
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.schema import Web
from granaryd.daemon.service import open_service
from granaryd.sim.granary import Granary
from granaryd.sim.site import Pace, write_site
from granaryd.sim.weather import DAY_S

SITE_ID = "demo"
SEED = 1
PACE = Pace(
    sweep_every_s=DAY_S / 2,
    sniff_every_s=6 * DAY_S,
    purge_s=600,
    health_every_s=6 * DAY_S,
    repeat_critical_every_s=3 * DAY_S,
)
LAST_MESSAGE_S = 1.0
ANY_PORT = Web("127.0.0.1", 0)

Show = Callable[[str, Any], None]


def run_demo(duration_s: float | None, broker_url: str | None, as_json: bool) -> None:
    logging.disable()  # the demo shows what a subscriber sees, not the logs
    offline, stopping = threading.Event(), threading.Event()
    on_stop_signal(stopping.set)
    with contextlib.ExitStack() as stage:
        folder = Path(stage.enter_context(tempfile.TemporaryDirectory(prefix="granaryd-demo-")))
        url = broker_url or stage.enter_context(embedded_broker())
        config = replace(load_config(write_site(folder, SITE_ID, url, PACE)), web=ANY_PORT)
        if not broker_url:  # our own would leave MQTT 5 unanswered
            config = replace(config, broker=replace(config.broker, version="3.1.1"))
        clock = FastClock()
        stage.enter_context(Granary(clock.monotonic_s, time.gmtime().tm_yday, SEED).serve(folder))
        story = Story(config)
        show = stage.enter_context(_display(story, as_json))

        def receive(topic: str, payload: Any) -> None:
            try:
                show(topic, payload)
            except BrokenPipeError:  # as after `| head`
                stopping.set()
            if payload == "offline":
                offline.set()

        stage.enter_context(subscribed(config.broker, f"granaryd/{SITE_ID}/#", receive))
        with open_service(config, clock) as service:
            story.page = f"Its web page is at {service.web.url}"
            if as_json or not sys.stdout.isatty():
                click.echo(story.page, err=as_json)

            def stop_in_time() -> None:
                stopping.wait(duration_s)
                service.stop()

            threading.Thread(target=stop_in_time, daemon=True).start()
            service.run()
        offline.wait(LAST_MESSAGE_S)


@contextlib.contextmanager
def _display(story: Story, as_json: bool) -> Iterator[Show]:
    if as_json:
        click.echo(NOTICE, err=True)
        yield lambda topic, payload: print_json({"topic": topic, "payload": payload})
    elif sys.stdout.isatty():
        with live_screen(story):
            yield story.take
    else:
        click.echo(NOTICE)
        story.tell = lambda line: click.echo(line.text)
        yield story.take
