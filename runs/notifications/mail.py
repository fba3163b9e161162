"""Sending e-mail through the server that CROWDHUB_SMTP_URL names."""

import smtplib
from urllib.parse import parse_qs, unquote, urlsplit

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from runs.notifications.messages import Message, Undeliverable, Undelivered

PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
TIMEOUT_SECONDS = 15


def send(address: str, message: Message) -> None:
    footer = "You choose these messages in CrowdHub, under Inbox and then Settings."
    subject = f"{message.title}: {message.about}"
    send_text(address, subject, "\n\n".join(filter(None, [subject, message.body, message.link, footer])))


def send_text(address: str, subject: str, body: str) -> None:
    backend, sender = server()
    mail = EmailMessage(
        subject=" ".join(subject.split()),
        body=body,
        from_email=sender,
        to=[address],
        headers={"Auto-Submitted": "auto-generated"},
        connection=backend,
    )
    try:
        mail.send()
    except smtplib.SMTPRecipientsRefused as error:
        [(code, _)] = error.recipients.values()
        failure = Undeliverable if code >= 500 else Undelivered
        raise failure(f"The mail server refused the address (SMTP {code}).") from None
    except smtplib.SMTPAuthenticationError:
        raise Undelivered("The mail server refused the name or password in CROWDHUB_SMTP_URL.") from None
    except smtplib.SMTPResponseException as error:
        raise Undelivered(f"The mail server refused the message (SMTP {error.smtp_code}).") from None
    except OSError as error:
        raise Undelivered(f"The mail server could not be reached ({type(error).__name__}).") from None


def server() -> tuple[EmailBackend, str]:
    """With the sender's address."""
    try:
        url = urlsplit(settings.SMTP_URL)
        port = url.port or PORTS[url.scheme]
        if url.scheme not in PORTS or not url.hostname:
            raise ValueError
    except (KeyError, ValueError):
        raise Undelivered("CROWDHUB_SMTP_URL must look like smtp+tls://name:password@host?from=address.") from None
    name = unquote(url.username or "")
    backend = EmailBackend(
        host=url.hostname,
        port=port,
        username=name,
        password=unquote(url.password or ""),
        use_tls=url.scheme == "smtp+tls",
        use_ssl=url.scheme == "smtp+ssl",
        timeout=TIMEOUT_SECONDS,
    )
    usual = name if "@" in name else f"crowdhub@{urlsplit(settings.PUBLIC_URL).hostname or 'localhost'}"
    return backend, parse_qs(url.query).get("from", [usual])[0]
