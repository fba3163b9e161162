"""Checks of what visitors need: pages, a safe public address, and mail."""

import ipaddress
import json
import smtplib
from collections.abc import Iterator
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

from crowdhub.accounts.links import setup_path
from crowdhub.doctor.findings import Findings, error, ok, skipped, some, warning
from runs.engine.clusters import live_clusters
from runs.notifications import mail as mailing
from runs.notifications.messages import Undelivered

ONLINE_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def pages() -> Findings:
    built, remedy = settings.ASSETS / "static" / "dist", "Install CrowdHub again, or in a checkout run `make build`."
    try:
        chunks = json.loads((built / "manifest.json").read_bytes()).values()
    except (OSError, ValueError):
        yield error("The pages' scripts and styles have not been built.", remedy)
        return
    files = {file for chunk in chunks for file in (chunk["file"], *chunk.get("css", ()))}
    if missing := sorted(file for file in files if not (built / file).is_file()):
        yield error(f"The pages lack {some(missing)}.", remedy)
    else:
        yield ok("Their scripts and styles are built.")


def administrator() -> Findings:
    if setup_path():
        yield warning("No administrator has a password.", "Open the link that `crowdhub setup-link` prints.")
    else:
        yield ok("There is one.")


def deploy() -> Findings:
    """Django's `check --deploy`."""
    if not settings.PUBLIC_URL.startswith("https://") and not settings.DEBUG:
        yield skipped("It applies to a public https address.")
        return
    found = checks.run_checks(include_deployment_checks=True, tags=[checks.Tags.security])
    passed_over = ("security.W005", "security.W021")  # CROWDHUB_HSTS_SUBDOMAINS=false is a choice
    if settings.DEBUG:
        yield error("Debug pages are on, which show visitors the code and settings.", "Unset CROWDHUB_DEBUG.")
    elif faults := [each for each in found if each.level >= checks.WARNING and each.id not in passed_over]:
        yield from (warning(f"{each.id}: {each.msg}", each.hint or "See docs/security.md.") for each in faults)
    else:
        yield ok("Django's checks for a public server pass.")


def address() -> Findings:
    remedy = "Set CROWDHUB_URL to the https address of a reverse proxy, such as https://lab.example.org."
    url, serving = urlsplit(settings.PUBLIC_URL), sorted({each.url for each in live_clusters() if each.url})
    if not settings.PUBLIC_URL:
        if beyond := [each for each in serving if urlsplit(each).hostname not in LOOPBACK]:
            yield warning(f"A server is at {some(beyond)}, but CROWDHUB_URL is not set here.", remedy)
        else:
            yield skipped("CROWDHUB_URL is not set, so links work only on this machine.")
    elif url.scheme not in ("http", "https") or not url.hostname or url.path or url.query:
        yield error("CROWDHUB_URL must be a scheme and a host, with no path.", remedy)
    elif url.scheme == "http" and url.hostname not in LOOPBACK:
        yield error("CROWDHUB_URL is plain http, so passwords and answers travel unencrypted.", remedy)
    elif others := [each for each in serving if each != settings.PUBLIC_URL]:
        yield warning(f"A running server takes its address to be {some(others)}.", "Restart it with this CROWDHUB_URL.")
    else:
        yield ok(settings.PUBLIC_URL)
    for proxy in _unsound_proxies():
        yield error(
            f"“{proxy}” in CROWDHUB_PROXIES is no address or network, or lets every visitor choose their address.",
            "List only your proxies, such as 127.0.0.1 or 10.0.0.0/24.",
        )


def _unsound_proxies() -> Iterator[str]:
    for proxy in settings.PROXIES:
        try:
            if not ipaddress.ip_network(proxy).prefixlen:
                yield proxy
        except ValueError:
            yield proxy


def mail() -> Findings:
    if not settings.SMTP_URL:
        yield skipped("CROWDHUB_SMTP_URL is not set, so no notification or password link is mailed.")
        return
    try:
        backend, sender = mailing.server()
    except Undelivered as fault:
        yield error(str(fault), "Correct it in the server's environment.")
        return
    if backend.password and not (backend.use_tls or backend.use_ssl) and backend.host not in LOOPBACK:
        yield warning("The mail server's password travels unencrypted.", "Begin CROWDHUB_SMTP_URL with smtp+tls://.")
    else:
        yield ok(f"Through {backend.host}, from {sender}.")


def address_online() -> Findings:
    import httpx

    if not settings.PUBLIC_URL:
        yield skipped("CROWDHUB_URL is not set.")
        return
    remedy = "Check the name's DNS entry, the certificate, the proxy, and that `crowdhub serve` runs behind it."
    try:
        with httpx.Client(base_url=settings.PUBLIC_URL, timeout=ONLINE_SECONDS) as client:
            # The second redirects for ever, or is refused, where the proxy's headers are missing or not believed.
            statuses = {path: client.get(path).status_code for path in ("/healthz", "/sign-in/")}
    except (httpx.HTTPError, httpx.InvalidURL) as fault:
        yield error(f"{settings.PUBLIC_URL} cannot be reached: {fault}", remedy)
        return
    if statuses["/healthz"] != 200:
        yield error(f"{settings.PUBLIC_URL}/healthz answers {statuses['/healthz']}.", remedy)
    elif statuses["/sign-in/"] != 200:
        remedy = "Have the proxy pass on Host and set X-Forwarded-Proto, and list it in CROWDHUB_PROXIES."
        yield error(f"The sign-in page answers {statuses['/sign-in/']}.", remedy)
    else:
        yield ok(f"{settings.PUBLIC_URL} answers.")


def mail_online() -> Findings:
    if not settings.SMTP_URL:
        yield skipped("CROWDHUB_SMTP_URL is not set.")
        return
    try:
        with mailing.server()[0]:
            pass
    except (Undelivered, smtplib.SMTPException, OSError) as fault:
        yield error(f"Signing in to the mail server failed ({type(fault).__name__}).", "Check CROWDHUB_SMTP_URL.")
    else:
        yield ok("The mail server lets CrowdHub in. Nothing was sent.")
