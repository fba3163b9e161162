"""Every page, admin list and API list, with 10,000 runs and a million answers.

    python -m tests.benchmarks.every_page [--home FOLDER] [--downloads] [PATTERN]

Times are the server's CPU time. A home that is named is filled once and kept. See `large_home` for what it holds.
"""

import argparse
import html
import logging
import os
import re
import tempfile
import time
from urllib.parse import urlencode

TARGET_MS, SHOWN, TOKEN = 100, 25, "t" * 32
IDS = {"runs": [2, 1, 5000, 6], "studies": [2, 1, 5], "workflows": [1, 3]}
LABELS = {2: "judge", 1: "judge", 5000: "step 3", 6: "all"}
# What is tried for each of an API route's parameters that has no list of choices.
VALUES = {
    **{"project": [1, 2], "workflow": [1, 3], "run": [2, 5000], "other": [5001], "schedule": [1], "destination": [1]},
    **{"search": ["77"], "sort": ["text"], "block": ["judge"], "label": ["judge"], "participant": [100]},
    **{"actor": ["nobody"], "started_by": ["nobody"], "since": ["2020-01-01"], "started_after": ["2020-01-01"]},
}
# Pages' filters. Each page is also asked for its last page.
QUERIES = {
    "/runs/(table/)?$": ["state=cancelled", "source=simulated", "workflow=3", "project=2", "started_by=nobody"],
    "/participants/$": ["search=77", "standing=excluded", "standing=completed&page=9999"],
    "/replies/$": ["outcome=invalid", "outcome=missing", "outcome=answered&page=9999"],
    "/audit-log/$": ["search=run 77", "kind=launched"],
    "/money/$": [
        *("view=blocks", "view=participants", "view=participants&run=2", "view=ledger", "view=ledger&run=2"),
        *("view=ledger&block=judge", "view=ledger&participant=p2-77", "view=ledger&kind=fee"),
    ],
}


def paths_of(route, rows_of):
    """With the arguments of the largest rows."""
    for pk in IDS.get(re.sub("^/(api/|live/)?", "", route).partition("/")[0], [1]):
        path = re.sub(r"<\w+>", str(pk), route, count=1)
        yield pk, re.sub(r"<(\w+)>", lambda argument: str(rows_of.get((argument[1], pk), 1)), path)  # noqa: B023


def api_queries(parameters, pk):
    given = {"label": LABELS.get(pk), "other": 5001, "cron": "0 9 * * *"}
    needed = {each["name"]: given.get(each["name"], 1) for each in parameters if each.get("required")}
    yield urlencode(needed)
    for name, schema in ((each["name"], each["schema"]) for each in parameters if each["name"] != "format"):
        values = ["true", "false"] if schema.get("type") == "boolean" else schema.get("enum", VALUES.get(name, []))
        yield from (urlencode(needed | {name: value}) for value in values if value and name not in needed)


class Walk:
    def __init__(self, pattern):
        self.pattern, self.times, self.refused = re.compile(pattern), {}, []

    def sign_in(self, user):
        from django.test import Client

        self.who = "superuser" if user.is_superuser else "owner"
        self.client = Client(SERVER_NAME="localhost")
        self.client.force_login(user)

    def time(self, path, query=""):
        """A slow view is repeated, since the first may import, compile or sort what the next finds ready."""
        address, times = f"{path}?{query}".rstrip("?"), []
        if not self.pattern.search(address) or (self.who, address) in self.times:
            return None
        while not times or (len(times) == 1 and times[0] > TARGET_MS / 2 and not is_download(path)):
            start = time.process_time()
            response = self.client.get(
                address, headers={"Authorization": f"Bearer {TOKEN}"} if path == "/metrics" else {}
            )
            size = sum(map(len, response))
            times.append((time.process_time() - start) * 1000)
        if response.status_code != 200:
            assert response.status_code < 500, address
            return self.refused.append(f"{response.status_code} {address}")
        self.times[self.who, address] = (times[0], times[-1], size)
        return response

    def site(self, downloads):
        from runs.crowd.models import Order, Participation, Study
        from tests.crowdhub.test_every_route import TABLE

        documented = self.client.get("/api/schema/?format=json").json()["paths"]
        parameters = {re.sub(r"{\w+}", "", path): methods.get("get", {}) for path, methods in documented.items()}
        rows_of = {("order_id", order.job.study_id): order.pk for order in Order.objects.all()}
        for study in 1, 2:
            rows_of["participant_id", study] = Participation.objects.filter(study=study).latest("pk").participant_id
        rows_of["exchange_id", 5] = 100
        self.time("/metrics")
        self.time(Study.objects.get(pk=2).link)
        for route, line in TABLE.items():
            if line.levels.get("GET") in (None, "key", "anyone") or is_download(route) != downloads:
                continue
            asked = parameters.get(re.sub(r"<\w+>", "", route), {}).get("parameters", [])
            for pk, path in paths_of(route, rows_of):
                if route.startswith("/api/"):
                    queries = list(api_queries([each for each in asked if each["in"] == "query"], pk))
                    for query in queries[:1] if downloads else queries:
                        self.api_list(path, query)
                else:
                    filters = [query for end, some in QUERIES.items() if re.search(end, route) for query in some]
                    if (response := self.time(path)) and not downloads:
                        for query in ["page=9999"] * ("page=" in response.text) + filters:
                            self.time(path, query)

    def api_list(self, path, query):
        response = self.time(path, query)
        is_json = response and not response.streaming and response["Content-Type"] == "application/json"
        if is_json and isinstance(body := response.json(), dict) and (body.get("count") or 0) > 100:
            self.time(path, f"{query}&offset={body['count'] - 100}".lstrip("&"))

    def admin(self):
        """Each list with its filters, sorts and last page, its first row, and that row's lists."""
        for path in links(self.client.get("/admin/"), r"/admin/[\w/-]+/"):
            if response := self.time(path):
                for query in [*links(response, r"\?[^\"]+"), "?q=77", "?q=judge"]:
                    self.time(path, query[1:])
                for row in links(response, rf"{path}\w+/change/")[:1]:
                    for related in links(self.time(row), r"/admin/\w+/\w+/\?\w+__exact=\w+"):
                        self.time(*related.split("?"))

    def report(self):
        slowest = sorted(self.times.items(), key=lambda each: -each[1][0])
        over = [sum(times[view] > TARGET_MS for _, times in slowest) for view in (0, 1)]
        print("   first    again       size")
        for (who, address), (first, again, size) in slowest[: max(over[0], SHOWN)]:
            print(f"{first:5.0f} ms {again:5.0f} ms {size / 1000:7.0f} kB  {who:9} {address}")
        print(f"{len(slowest)} addresses, with a median of {slowest[len(slowest) // 2][1][0]:.0f} ms.")
        print(f"Over {TARGET_MS} ms: {over[0]} at first, {over[1]} again. ")
        print("Not timed, since they do not apply to this row or person:", *self.refused, sep="\n  ")


def links(response, pattern):
    found = re.findall(f'href="({pattern})"', response.text if response else "")
    return [html.unescape(link) for link in dict.fromkeys(found)]


def is_download(route):
    return route.endswith("/download/") or re.search("^/api/runs/.*/bundle/", route) is not None


def main(pattern, downloads):
    from crowdhub.startup import open_home

    open_home()
    from django.contrib.auth.models import User

    from tests.benchmarks import large_home

    if not User.objects.filter(is_superuser=True):
        large_home.build()
        User.objects.create_superuser("admin")
    logging.disable(logging.WARNING)
    walk = Walk(pattern)
    walk.sign_in(User.objects.get(username="Birds owner"))
    walk.site(downloads)
    if not downloads:
        walk.admin()
        walk.sign_in(User.objects.get(username="admin"))
        walk.admin()
    walk.report()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the addresses that this matches")
    parser.add_argument("--home")
    parser.add_argument("--downloads", action="store_true", help="time these in place of the pages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"CROWDHUB_HOME": options.home or folder, "CROWDHUB_METRICS_TOKEN": TOKEN}
        # Never a real installation's. `tests.servers` sets the tests' own.
        os.environ |= {name: os.environ.get(f"CROWDHUB_TEST_{name}", "") for name in ("DATABASE_URL", "REDIS_URL")}
        main(options.pattern, options.downloads)
