"""A real nginx, from the file that the docs ship, in front of a server that is set up as they say."""

import configparser
import json
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from crowdhub.supervisor import LAST_REQUESTS_SECONDS
from tests.installation import PASSWORD, Installation, free_port, wait_until
from tests.lab import crowd_task, texts

SHIPPED = Path(__file__).parents[3] / "docs" / "deployment"
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
METRICS_TOKEN = "m3tr1c5" * 5
SELF_SIGNED = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"


class Nginx:
    """Only the name, ports and files differ from what is shipped."""

    def __init__(self, folder, upstream):
        self.folder, self.port, self.plain_port = folder, free_port(), free_port()
        self.url, self.certificate = f"https://localhost:{self.port}", folder / "fullchain.pem"
        files = ["-addext", "subjectAltName=DNS:localhost", "-keyout", "privkey.pem", "-out", "fullchain.pem"]
        subprocess.run([*SELF_SIGNED.split(), *files], cwd=folder, check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=self.certificate)
        site = re.sub(r"listen \[::\].*", "", (SHIPPED / "nginx.conf").read_text())
        for shipped, ours in {
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "127.0.0.1:8000;": f"127.0.0.1:{upstream};",
            "/etc/letsencrypt/live/lab.example.org": str(folder),
            "/var/log/nginx": str(folder),
            "https://lab.example.org": self.url,
            "lab.example.org": "localhost",
        }.items():
            assert shipped in site
            site = site.replace(shipped, ours)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
        main = f"daemon off; master_process off; pid {folder}/pid; events {{}}\nhttp {{\n{scratch}{site}}}"
        (folder / "nginx.conf").write_text(main)

    def __enter__(self):
        self._process = subprocess.Popen([NGINX, "-e", "stderr", "-c", self.folder / "nginx.conf"])
        wait_until(lambda: self._process.poll() is not None or (self.folder / "pid").exists())
        assert self._process.poll() is None
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def visitor(self, address="127.0.0.1", **headers):
        transport = httpx.HTTPTransport(verify=self.trust, local_address=address)
        return httpx.Client(base_url=self.url, transport=transport, headers={"Origin": self.url} | headers, timeout=120)


@pytest.fixture(scope="module")
def site(tmp_path_factory, migrated_database):
    if not NGINX:
        pytest.skip("needs nginx")
    site = Installation(tmp_path_factory.mktemp("proxied"), database_url="")
    site.home.mkdir(mode=0o700)
    shutil.copy(migrated_database, site.home)
    with Nginx(site.folder, site.port) as site.nginx:
        site.env |= {"CROWDHUB_URL": site.nginx.url, "CROWDHUB_METRICS_TOKEN": METRICS_TOKEN}
        site.env |= {"CROWDHUB_LOG_FORMAT": "json", "SSL_CERT_FILE": str(site.nginx.certificate), "no_proxy": "*"}
        try:
            site.serve("--workers", 1, "--web-processes", 2)
            site.run = site.detach({"ask": crowd_task(votes=9)}, "--items", site.write("items.json", texts(2)))
            site.setup_link = site.command("setup-link").stdout.split()[-1]
            form = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
            assert send_form(site.nginx.visitor(), site.setup_link, form).status_code == 302
            site.admin = site.nginx.visitor()
            site.signing_in = send_form(site.admin, "/sign-in/", {"username": "admin", "password": PASSWORD})
            yield site
        finally:
            site.close()
    assert '"traceback"' not in site.log


def send_form(client, path, fields):
    hidden = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', client.get(path).text.split("</form>")[0])
    return client.post(path, data=dict(hidden) | fields)


def answer_a_page(site, query=""):
    wait_until(lambda: site.sql("SELECT 1 FROM crowd_order WHERE is_open"))
    [(link,)] = site.sql("SELECT '/tasks/' || token || '/' FROM crowd_study")
    person = site.nginx.visitor()
    page = person.get(link + query)
    assert "Secure" in page.headers["Set-Cookie"]
    assert person.get(re.search(r'"(/static/[^"]+)"', page.text)[1]).status_code == 200
    person.headers["X-Requested-With"] = "fetch"
    for _ in ("start", "answers"):
        fields = dict(re.findall(r'name="(proof|action|page)" value="(\w+)"', page.text)[::-1])
        page = person.post(link + query, data=fields | dict.fromkeys(re.findall(r'name="(u[\d-]+)"', page.text), "0"))
        assert page.status_code == 200
    return link


def scrape(site):
    reply = site.nginx.visitor(Authorization=f"Bearer {METRICS_TOKEN}").get("/metrics")
    samples = [sample for family in text_string_to_metric_families(reply.text) for sample in family.samples]
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_signing_in_gives_a_secure_session_and_plain_http_leads_to_https(site):
    assert (site.signing_in.status_code, site.signing_in.headers["Location"]) == (302, "/")
    assert all("Secure" in cookie for cookie in site.signing_in.headers.get_list("Set-Cookie"))
    assert "max-age" in site.admin.get(f"/runs/{site.run}/").raise_for_status().headers["Strict-Transport-Security"]
    plain = httpx.get(f"http://127.0.0.1:{site.nginx.plain_port}/runs/", trust_env=False)
    assert plain.headers["Location"] == f"{site.nginx.url}/runs/"


def test_a_participants_answers_reach_the_researchers_socket(site):
    address = f"wss://localhost:{site.nginx.port}/ws/runs/{site.run}/"
    cookie = {"Cookie": f"sessionid={site.admin.cookies['sessionid']}"}
    options = {"ssl": site.nginx.trust, "proxy": None, "additional_headers": cookie}
    [(before,)] = site.sql("SELECT COUNT(*) FROM crowd_answer")
    with connect(address, origin=site.nginx.url, **options) as socket:
        answer_a_page(site)
        wait_until(lambda: f'"done":{before + 2},' in socket.recv(60))
    assert scrape(site)["crowdhub_answers_collected", "live"] == before + 2
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="https://elsewhere.example", **options)


def test_a_large_upload_arrives_whole(site):
    [(project,)] = site.sql("SELECT id FROM workflows_project")
    table = b"id,text\n" + b"".join(b"%d,%b\n" % (number, b"x" * 100_000) for number in range(400))
    headers = {"X-CSRFToken": site.admin.cookies["csrftoken"]}
    reply = site.admin.post(f"/api/projects/{project}/uploads/", files={"file": ("big.csv", table)}, headers=headers)
    assert reply.raise_for_status().json()["row_count"] == 400


def test_guesses_count_against_the_visitors_own_address_whatever_they_claim(site):
    def guess(client, number):
        headers = {"Authorization": f"Bearer wrong{number}", "X-Forwarded-For": f"203.0.113.{number}"}
        return client.get("/api/projects/", headers=headers).status_code

    before, guesser = scrape(site), site.nginx.visitor("127.0.0.2")
    statuses = [guess(guesser, number) for number in range(102)]

    assert (statuses[0], statuses[-1], guess(site.nginx.visitor("127.0.0.3"), 200)) == (401, 429, 401)
    refused = "crowdhub_requests_total", "api", "401"
    assert scrape(site)[refused] - before.get(refused, 0) == statuses.count(401) + 1
    assert len(list((site.home / "metrics").glob("*/counter_*.db"))) == 2  # both web processes took part


def test_the_logs_are_json_share_a_requests_id_and_hold_no_link(site):
    link = answer_a_page(site, "?PROLIFIC_PID=someone42")
    request_id = site.admin.get(f"/runs/{site.run}/").headers["X-Request-ID"]

    lines = [json.loads(line) for line in site.log.splitlines()]
    [line] = [line for line in lines if line.get("request") == request_id]
    assert (line["route"], line["run"], line["status"]) == ("/runs/<int:run_id>/", site.run, 200)
    assert [line["result"] for line in lines if line.get("step") == "ask" and "result" in line] == ["finished"]
    proxys = site.folder / "crowdhub.log"
    wait_until(lambda: request_id in proxys.read_text())
    for secret in (
        link.split("/")[2],
        "someone42",
        site.setup_link.split("/")[-2],
        METRICS_TOKEN,
        PASSWORD,
        "127.0.0.",
    ):
        assert secret not in site.log + proxys.read_text()


def test_the_doctor_finds_nothing_wrong_but_the_lack_of_a_backup(site):
    findings = site.report("doctor", "--online")["findings"]
    assert {each["check"] for each in findings if each["level"] in ("warning", "error")} <= {"backups", "disk"}
    assert [each["level"] for each in findings if each["check"] in ("deploy", "address_online")] == ["ok", "ok"]


def test_the_unit_and_the_compose_file_wait_longer_than_a_stop_takes():
    unit = configparser.ConfigParser()
    unit.read(SHIPPED / "crowdhub.service")
    services = yaml.safe_load((SHIPPED / "compose.yaml").read_text())["services"]
    limits = [(unit["Service"]["ExecStart"], unit["Service"]["TimeoutStopSec"])]
    limits += [(services[name]["command"], services[name]["stop_grace_period"][:-1]) for name in ("web", "worker")]
    for command, seconds in limits:
        assert int(re.search(r"--stop-seconds (\d+)", command)[1]) + LAST_REQUESTS_SECONDS < int(seconds)
    assert unit["Service"]["KillMode"] == "mixed"
