"""`serve` and `demo`."""

import ipaddress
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

from crowdhub.accounts.links import setup_path, sign_in_path
from crowdhub.demo import start_demo
from crowdhub.supervisor import Supervisor, default_workers
from runs.models import Source
from workflows.errors import Refusal
from workflows.spec import DEFAULT_QUEUE

TICK_SECONDS = 0.25


def serve(*, host: str, port: int, workers: int | None) -> None:
    def greet(url: str) -> None:
        if path := setup_path():
            typer.echo(f"Create the administrator with this one-time link:\n  {url}{path}")

    _supervise(_listen(host, port), host, workers or default_workers(), greet, fires=Source.values)


def work(*, queues: list[str] | None, workers: int | None) -> None:
    names, count = sorted({name.strip() for name in queues or [DEFAULT_QUEUE]}), workers or default_workers()
    message = f"{count} workers serve {', '.join(names)}, with their data in {settings.HOME}. Ctrl-C stops them."
    _until_stopped(Supervisor(workers=count, queues=names), lambda: typer.echo(message))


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
    listener: socket.socket, host: str, workers: int, greet: Callable[[str], None], *, fires: list[str]
) -> None:
    address, port = listener.getsockname()[:2]
    names = _own_names() if ipaddress.ip_address(address).is_unspecified else [host]
    names = [f"[{name}]" if ":" in name else name for name in names]
    settings.ALLOWED_HOSTS.extend(names)
    url = settings.PUBLIC_URL or f"http://{names[0]}:{port}"

    def announce() -> None:
        typer.echo(f"CrowdHub is at {url}, with {workers} workers and its data in {settings.HOME}. Ctrl-C stops it.")
        greet(url)

    _until_stopped(Supervisor(workers=workers, listener=listener, url=url, fires=fires), announce)


def _until_stopped(supervisor: Supervisor, announce: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), supervisor:
        announce()
        while True:
            supervisor.tick()
            time.sleep(TICK_SECONDS)


def _own_names() -> list[str]:
    addresses = [each for interface in psutil.net_if_addrs().values() for each in interface]
    return [
        socket.gethostname(),
        *(each.address for each in addresses if each.family in (socket.AF_INET, socket.AF_INET6)),
    ]
