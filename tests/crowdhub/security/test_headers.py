"""A real server's settings and headers. The tests stand in for a proxy by sending its headers over loopback."""

import subprocess
import sys

import httpx
import pytest

PUBLIC = "https://hub.lab.example"
THROUGH_PROXY = {"Host": "hub.lab.example", "X-Forwarded-Proto": "https"}
THROTTLE = """
from crowdhub.accounts import guessing, throttles
throttles.take([throttles.Limit(1, ("keys from", "192.0.2.1"))] * guessing.KEYS_PER_ADDRESS)
"""


def get(site, path, headers=None):
    return httpx.get(site.url + path, headers=headers, trust_env=False)


def test_the_deployment_check_is_clean_with_an_https_address(installation):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=installation.env | {"CROWDHUB_URL": PUBLIC}, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr


def test_behind_a_trusted_proxy_the_scheme_and_the_clients_address_are_its(installation):
    installation.env["CROWDHUB_URL"] = PUBLIC
    installation.python(THROTTLE)
    installation.serve("--workers", 1)
    assert get(installation, "/sign-in/").headers["Location"] == f"{PUBLIC}/sign-in/"
    page = get(installation, "/sign-in/", THROUGH_PROXY)
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]

    def status_from(addresses):
        return get(installation, "/invitations/a/", THROUGH_PROXY | {"X-Forwarded-For": addresses}).status_code

    # Only the last address is the proxy's own word; a client may have sent the others.
    assert list(map(status_from, ["192.0.2.1", "192.0.2.2", "192.0.2.2, 192.0.2.1"])) == [429, 410, 429]


def test_other_senders_forwarded_headers_are_not_believed(installation):
    installation.env |= {"CROWDHUB_URL": PUBLIC, "CROWDHUB_PROXIES": "192.0.2.0/24"}
    installation.serve("--workers", 1)
    refused = get(installation, "/sign-in/", THROUGH_PROXY | {"X-Forwarded-For": "192.0.2.1"})
    assert refused.status_code == 400
    assert "at 127.0.0.1" in refused.text


@pytest.mark.parametrize(
    "path", ["/sign-in/", "/", "/nowhere/", "/api/runs/", "/static/admin/css/base.css", "/tasks/a/"]
)
def test_every_kind_of_response_has_the_policy_and_keeps_its_address_in(db, client, path):
    headers = client.get(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self'; style-src 'self';")
    assert (headers["Referrer-Policy"], headers["X-Content-Type-Options"]) == ("same-origin", "nosniff")
