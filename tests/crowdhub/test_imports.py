"""Every command pays for what it imports. To find who brings a module in: python -X importtime -m crowdhub ..."""

import re

HEAVY = {
    *("PIL", "apprise", "chardet", "cryptography", "httpx", "markdown_it", "nh3", "numpy", "prometheus_client"),
    *("pygments", "requests", "rich", "scipy", "uvicorn"),
    *("crowdhub.admin", "crowdhub.urls", "rest_framework.views"),
}
BLOCKS = {
    "a": {"type": "lambda", "params": {"code": "return [{'n': 1}]"}},
    "b": {"type": "lambda", "after": ["a"], "params": {"code": "return input['a']"}},
}


def imported_by(installation, *arguments):
    """In the command, and in every process that it forks."""
    installation.env["PYTHONVERBOSE"] = "1"
    done = installation.command(*arguments)
    assert done.returncode == 0, done.stderr[-2000:]
    modules = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "crowdhub.cli" in modules
    return modules


def test_plain_commands_import_no_heavy_library(sqlite_installation):
    installation = sqlite_installation
    installation.env["REDIS_URL"] = ""  # its client brings some along
    file = installation.write("two.json", {"name": "Two", "blocks": BLOCKS})

    assert imported_by(installation, "--help") & (HEAVY | {"django"}) == set()
    assert imported_by(installation, "validate", file) & HEAVY == set()
    assert imported_by(installation, "run", file, "--json") & HEAVY == set()
    assert imported_by(installation, "status", 1) & (HEAVY | {"crowdhub.supervisor"}) == {"rich"}
