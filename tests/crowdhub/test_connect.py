import json
import subprocess

from tests.loopback import Loopback


def test_a_connection_is_stored_tested_given_a_new_secret_and_removed(installation):
    def connect(*arguments, secret=""):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = installation.spawn("connect", "api", *arguments, **pipes)
        said = "".join(process.communicate(secret))
        assert "sk-" not in said and "Traceback" not in said
        return process.returncode, said

    with Loopback() as server:
        server.reply = lambda request: (200 if request.headers["Authorization"] == "Bearer sk-second" else 401, "")
        assert connect("--kind", "http", "--url", server.url, "--secret-stdin", secret="sk-first\n")[0] == 0
        assert server.requests == []
        assert connect("--test") == (1, "The server refused the secret (HTTP 401).\n")
        assert connect("--url", f"{server.url}/other")[0] == 2
        assert connect("--secret-stdin", "--test", secret="sk-second")[0] == 0
    [listed] = json.loads(installation.command("connections", "--json").stdout)
    assert (listed["url"], listed["project"], listed["has_secret"]) == (server.url, None, True)
    assert (connect("--remove")[0], installation.sql("SELECT name FROM connections_connection")) == (0, [])
