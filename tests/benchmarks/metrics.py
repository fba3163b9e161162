"""Times a scrape of /metrics: python -m tests.benchmarks.metrics [ANSWERS]"""

import os
import sys
import tempfile

from tests.benchmarks.study_pages import fill, timed

PEOPLE, TOKEN = 20_000, "t" * 32


def main(answers=1_000_000):
    from crowdhub.startup import open_home

    open_home()
    from django.test import Client

    from tests.lab import Lab, crowd_task, texts

    Lab().run({"ask": crowd_task()}, items=texts(answers // PEOPLE + 1))
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {TOKEN}"})
    assert "crowdhub_database_up 1" in client.get("/metrics").text
    timed("a scrape with no answers", client.get, "/metrics")
    fill(answers, PEOPLE)
    timed(f"a scrape with {answers:,}", client.get, "/metrics")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"CROWDHUB_HOME": home, "CROWDHUB_METRICS_TOKEN": TOKEN, "DATABASE_URL": "", "REDIS_URL": ""}
        main(*map(int, sys.argv[1:]))
