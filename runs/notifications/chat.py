"""Chat and webhooks, through Apprise. It is slow to load, so import this module only where it is needed."""

import logging
import os
from typing import Any

import apprise
import requests
from apprise.conversion import text_to_markdown
from apprise.plugins import url_to_dict

from runs.addresses import Fence, leads_somewhere_private
from runs.notifications.messages import Message, Undeliverable, Undelivered
from workflows.errors import Refusal

# Apprise's log lines quote URLs.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


def _with_tls(*schemes: str) -> set[str]:
    return {scheme + ending for scheme in schemes for ending in ("", "s")}


# Only these, which all speak HTTP. Others of Apprise's start programs, read files or write to the system's log.
WEBHOOKS = _with_tls("json", "form", "xml")
SELF_HOSTED = WEBHOOKS | _with_tls("mmost", "rocket", "matrix", "ntfy", "gotify", "signal", "apprise")
ALLOWED = SELF_HOSTED | {
    *("slack", "discord", "workflow", "workflows", "tgram", "telegram", "gchat", "zulip", "wxteams", "webex"),
    *("pover", "pbul", "pagerduty", "opsgenie"),
}
# Apprise hands these plain text unescaped, and they draw it as Markdown.
DRAWS_MARKDOWN = _with_tls("mmost") | {"discord", "zulip"}
REFUSED_OPTIONS = ("template", "format", "redirect", "attach")
PRIVATE = "The destination is at a private address, which only an administrator can allow."
TYPES = {"finished": "success", "failed": "failure", "block_failed": "failure", "schedule": "warning"}


def check(url: str, *, allow_private: bool) -> str:
    """Gives the service's name."""
    scheme, service = _load(url)
    # For other services, and where it is a single word, the place of the host may hold a token or a topic.
    host = service.host or ""
    is_host = scheme in SELF_HOSTED and (host == "localhost" or "." in host or ":" in host)
    if is_host and not allow_private and leads_somewhere_private(host):
        raise Refusal(PRIVATE)
    return str(service.service_name)


def warm_up() -> None:
    """Loads Apprise's services once, for every process that is forked afterwards."""
    url_to_dict("json://localhost")


def send(url: str, message: Message, *, allow_private: bool) -> None:
    """Call it in a process of its own, which it changes for good."""
    fence = None if allow_private else Fence()
    os.environ["NETRC"] = os.devnull  # or the server's own passwords would go along
    failures = _watch_requests()
    try:
        scheme, service = _load(url)
    except Refusal as refusal:
        raise Undeliverable(str(refusal)) from None
    text = "\n".join(filter(None, [message.about, message.body]))
    if scheme not in WEBHOOKS:
        text = text.replace("@", "@\N{ZERO WIDTH SPACE}")  # mentions nobody
    if scheme in DRAWS_MARKDOWN:
        text = text_to_markdown(text)
    if apprise.Apprise(service).notify(
        title=message.title,
        body=f"{text}\n{message.link}".strip(),
        notify_type=TYPES.get(message.kind, "info"),
        body_format=apprise.NotifyFormat.TEXT,
    ):
        return
    if fence and fence.was_hit:
        raise Undeliverable(PRIVATE)
    raise Undelivered(failures[-1] if failures else "The service did not accept the message. Check the URL.")


def _load(url: str) -> tuple[str, Any]:
    """No refusal quotes the URL."""
    unreadable = Refusal(
        "That is not a URL of a known service. Paste a Slack, Discord or Teams webhook, or write jsons://host/path "
        "for a webhook of your own."
    )
    try:
        parts = url_to_dict(url)
    except Exception:  # each service has a parser of its own, whose errors may quote the URL
        raise unreadable from None
    if not parts:
        raise unreadable
    if (scheme := parts["schema"]) not in ALLOWED:
        raise Refusal(f"CrowdHub does not send to {scheme}://. Choose from: {', '.join(sorted(ALLOWED))}.")
    for option in REFUSED_OPTIONS:
        if option in parts.get("qsd", {}):
            raise Refusal(f"Take the option “{option}” out of the URL. CrowdHub does not allow it.")
    asset = apprise.AppriseAsset(
        app_id="CrowdHub",
        app_desc="CrowdHub",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        allow_templates=False,
        http_redirects=False,
        async_mode=False,
    )
    if not (service := apprise.Apprise.instantiate(parts, asset=asset)):
        raise Refusal(f"That {scheme}:// URL lacks a part, or has a wrong one. Compare it with Apprise's manual.")
    return scheme, service


def _watch_requests() -> list[str]:
    """Why requests fail, in words of ours: Apprise tells only its log, along with URLs and the receiver's reply."""
    failures: list[str] = []
    plain_send = requests.adapters.HTTPAdapter.send

    def send(*arguments: Any, **options: Any) -> requests.Response:
        try:
            response = plain_send(*arguments, **options)
        except requests.RequestException as error:
            late = isinstance(error, requests.Timeout)
            reason = "did not answer in time" if late else f"could not be reached ({type(error).__name__})"
            failures.append(f"The receiver {reason}.")
            raise
        if response.is_redirect:
            failures.append("The receiver answered with a redirect, which is not followed. Give its final URL.")
            raise requests.TooManyRedirects
        if not response.ok:
            failures.append(f"The receiver answered HTTP {response.status_code}.")
        return response

    requests.adapters.HTTPAdapter.send = send  # type: ignore[method-assign]
    return failures
