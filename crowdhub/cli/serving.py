"""`serve` and `demo`."""

import ipaddress
import logging
import os
import signal
import socket
import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import psutil
import typer
from django.conf import settings
from django.db import connection

from crowdhub.accounts.links import setup_path, sign_in_path
from crowdhub.demo import start_demo
from crowdhub.supervisor import Supervisor, default_workers
from crowdhub.telemetry import logs, traffic
from runs.models import Source
from runs.stopping import begin_to_stop, is_stopping
from workflows.errors import Refusal
from workflows.spec import DEFAULT_QUEUE

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
DEMO_STOP_SECONDS = 3


def serve(*, host: str, port: int, workers: int | None, web_processes: int, stop_seconds: int) -> None:
    def greet(url: str) -> None:
        if (path := setup_path()) and settings.LOG_FORMAT == "json":  # a log is no place for the link
            logger.warning("There is no administrator yet. `crowdhub setup-link` prints a link that creates one.")
        elif path:
            typer.echo(f"Create the administrator with this one-time link:\n  {url}{path}")

    listener, count = _listen(host, port), workers or default_workers()
    _supervise(listener, host, count, greet, fires=Source.values, web=web_processes, stop_seconds=stop_seconds)


def work(*, queues: list[str] | None, workers: int | None, stop_seconds: int) -> None:
    names, count = sorted({name.strip() for name in queues or [DEFAULT_QUEUE]}), workers or default_workers()
    message = f"{count} workers serve {', '.join(names)}, with their data in {_data_place()}. Ctrl-C stops them."
    _until_stopped(Supervisor(workers=count, queues=names), lambda: _say(message), stop_seconds)


def demo(*, port: int) -> None:
    def greet(url: str) -> None:
        user, run = start_demo()
        link = url + sign_in_path(user, next=run.get_absolute_url())
        typer.echo(f"A simulated crowd is at work. Sign in with this one-time link:\n  {link}")
        has_screen = sys.platform == "darwin" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
        if sys.stdout.isatty() and has_screen:
            webbrowser.open(link)

    _supervise(_listen("127.0.0.1", port), "127.0.0.1", default_workers(), greet, fires=[Source.SIMULATED])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise Refusal(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from None


def _supervise(
    listener: socket.socket,
    host: str,
    workers: int,
    greet: Callable[[str], None],
    *,
    fires: list[str],
    web: int = 1,
    stop_seconds: int = DEMO_STOP_SECONDS,
) -> None:
    address, port = listener.getsockname()[:2]
    names = _own_names() if ipaddress.ip_address(address).is_unspecified else [host]
    names = [f"[{name}]" if ":" in name else name for name in names]
    settings.ALLOWED_HOSTS.extend(names)
    settings.IS_PUBLIC |= not ipaddress.ip_address(address).is_loopback
    url = settings.PUBLIC_URL or f"http://{names[0]}:{port}"

    if settings.METRICS_TOKEN:
        traffic.share_between_processes(settings.HOME / "metrics" / f"{socket.gethostname()}-{address}-{port}")

    def announce() -> None:
        _say(f"CrowdHub is at {url}, with {workers} workers and its data in {_data_place()}. Ctrl-C stops it.")
        greet(url)

    supervisor = Supervisor(workers=workers, listener=listener, web_processes=web, url=url, fires=fires)
    _until_stopped(supervisor, announce, stop_seconds)


def _until_stopped(supervisor: Supervisor, announce: Callable[[], None], stop_seconds: int) -> None:
    logs.log_what_python_would_print()
    _on_signal(_first_signal)
    with suppress(KeyboardInterrupt), supervisor:
        announce()
        while not is_stopping():
            supervisor.tick()
            time.sleep(TICK_SECONDS)
        logger.warning("Stopping. Work under way has %s s to finish; Ctrl-C again stops at once.", stop_seconds)
        supervisor.wind_down(seconds=stop_seconds)


def _say(text: str) -> None:
    (logger.info if settings.LOG_FORMAT == "json" else typer.echo)(text)


def _on_signal(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _first_signal(*_: object) -> None:
    begin_to_stop()
    _on_signal(_second_signal)


def _second_signal(*_: object) -> None:
    _on_signal(signal.SIG_DFL)  # a third need not wait for the database either
    raise KeyboardInterrupt


def _data_place() -> str:
    database = settings.DATABASES["default"]
    return str(settings.HOME) if connection.vendor == "sqlite" else f"the PostgreSQL database {database['NAME']}"


def _own_names() -> list[str]:
    addresses = [each for interface in psutil.net_if_addrs().values() for each in interface]
    return [
        socket.gethostname(),
        *(each.address for each in addresses if each.family in (socket.AF_INET, socket.AF_INET6)),
    ]
