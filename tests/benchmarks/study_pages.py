"""Times a study's pages on many answers: python -m tests.benchmarks.study_pages [ANSWERS [PARTICIPANTS]]"""

import os
import sys
import tempfile
import time

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "


def fill(answers, people):
    """Pages of five answers, in one job."""
    from runs.sql import query

    for count, sql in [
        (people, "crowd_participant (project_id, source, name, is_blocked) SELECT 1, 'live', 'p' || i, 0"),
        (
            people,
            "crowd_participation (study_id, participant_id, conditions, position, consent, attributes, asked, status,"
            " holds_until, has_stopped, code, arrived_at) SELECT 1, i, (SELECT block_uid FROM crowd_job), 0, '', '{}',"
            " '', 'admitted', 1e18, 0, 'C' || i, 0",
        ),
        (
            people,
            "crowd_enrolment (job_id, participant_id, run_number, stage, position, has_seen_items, pages, answers,"
            " gold_seen, gold_right, failed_checks, fast_pages, excluded_for, is_trusted)"
            " SELECT 1, i, 1, 'work', 0, 1, 2, 10, 2, 1, 0, 0, '', 0",
        ),
        (
            answers // 5,
            "crowd_page (job_id, participant_id, stage, units, held, state, issued_at, expires_at, seconds)"
            f" SELECT 1, i %% {people} + 1, 'work', '[]', '[]', 'submitted', 0, 0, i %% 60",
        ),
        (
            answers,
            "crowd_answer (job_id, unit_id, participant_id, responses, seconds, submitted_at, status)"
            f" SELECT 1, (i - 1) / {people} + 1, i %% {people} + 1, '{{\"label\": \"yes\"}}', 3, 0, 'counted'",
        ),
    ]:
        query(f"{NUMBERS.format(count)} INSERT INTO {sql} FROM n")


def main(answers=1_000_000, people=20_000):
    from crowdhub.startup import open_home

    open_home()
    from django.contrib.auth.models import User
    from django.test import Client

    from runs.crowd.web.sockets import pulse
    from tests.lab import Lab, crowd_task, texts
    from workflows.items import add_items

    lab = Lab()
    add_items(project=lab.project, rows=texts(answers // people + 1))
    lab.run({"ask": crowd_task()})
    fill(answers, people)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("admin"))

    def read(path):
        response = client.get(path)
        assert response.status_code == 200, path
        return sum(map(len, response))

    pages = ["", "participants/", "participants/?search=c77", "participants/?page=300", "participants/1/"]
    routes = ["answers/", "answers/?status=excluded", "participants/download/", "answers/download/"]
    read("/studies/1/")
    for path in [*(f"/studies/1/{page}" for page in pages), *(f"/api/studies/1/{route}" for route in routes)]:
        timed(path, read, path)
    timed("the check for changes", pulse, 1)
    timed("a forecast", client.post, "/api/quotes/", {"workflow": 1, "source": "live"})


def timed(name, call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    print(f"{(time.perf_counter() - start) * 1000:8.0f} ms  {name}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CROWDHUB_HOME"] = home
        main(*map(int, sys.argv[1:]))
