import json
import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

from tests.installation import wait_until
from tests.lab import crowd_task, texts
from tests.participants import Browser

PEOPLE, ITEMS, VOTES, QUOTA = 200, 60, 3, 20
COUNTRY = {"ask": "choice", "name": "country", "question": "Where?", "options": ["IT", "FR", "DE"]}
STUDY = {"consent": "Agree?", "questions": [COUNTRY], "quotas": [{"question": "country", "answer": "IT", "max": QUOTA}]}


def take_part(site, link, number, together=None):
    """Gives the pages that the server acknowledged, with their units and the option sent."""
    draws, acknowledged = Random(number), []
    browser = Browser(site.port, link)
    if together:
        together.wait()
    browser.get()
    for _ in range(12):
        option = draws.choice([0, 0, 1]) if together else 1
        form = browser.form(option)
        if not form or (together and form["action"] == "answers" and draws.random() < 0.25):
            break
        if draws.random() < 0.2:
            browser.hang_up()
            browser.get()
        browser.post(form)
        if draws.random() < 0.3:
            browser.post(form)
        if form["action"] == "answers":
            acknowledged += [(int(form["page"]), int(nth), option) for nth in re.findall(r"u(\d+)-", " ".join(form))]
    browser.hang_up()
    return acknowledged


def test_two_hundred_people_who_abandon_resend_and_refresh_leave_exact_counts(site):
    blocks = {label: crowd_task(group="g", votes=VOTES, study=STUDY, minutes_per_page=0.05) for label in "abc"}
    run = site.detach(blocks, "--items", site.write("items.json", texts(ITEMS)))
    wait_until(lambda: site.sql("SELECT COUNT(*) FROM crowd_order WHERE is_open") == [(3,)])
    [(link,)] = site.sql("SELECT '/tasks/' || token || '/' FROM crowd_study")
    together, latecomers = Barrier(PEOPLE), iter(range(PEOPLE, 10 * PEOPLE))

    with ThreadPoolExecutor(PEOPLE) as pool:
        pages = pool.map(lambda number: take_part(site, link, number, together), range(PEOPLE))
        acknowledged = [answer for answers in pages for answer in answers]

    def finish():
        acknowledged.extend(take_part(site, link, next(latecomers)))
        return not site.sql("SELECT 1 FROM crowd_order WHERE is_open")

    wait_until(finish, interval=0.2)
    outputs = site.report("status", run, "--wait")["outputs"]

    conditions = defaultdict(set)
    for label, rows in outputs.items():
        assert Counter(row["item"] for row in rows) == {str(item): VOTES for item in range(1, ITEMS + 1)}
        assert len({(row["item"], row["worker"]) for row in rows}) == ITEMS * VOTES
        assert len({row["worker"] for row in rows if row["country"] == "IT"}) <= QUOTA
        for row in rows:
            conditions[row["worker"]].add(label)
    assert {len(labels) for labels in conditions.values()} == {1}
    assert site.sql("SELECT COUNT(*) > 0 FROM crowd_participation WHERE status = 'over_quota'") == [(True,)]
    assert site.sql("SELECT COUNT(*) FROM crowd_answer WHERE status = 'counted'") == [(3 * ITEMS * VOTES,)]
    stored = site.sql(
        "SELECT page.id, units, unit_id, responses FROM crowd_answer JOIN crowd_page page USING (participant_id)"
    )
    labels = {
        (page, json.loads(units).index(unit) + 1): json.loads(responses)["label"]
        for page, units, unit, responses in stored
        if unit in json.loads(units)
    }
    assert all(labels.get((page, nth)) == ["yes", "no"][option] for page, nth, option in acknowledged)
