"""The participant's whole path, from consent to the completion code."""

import json

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.test_first_study import press
from tests.browser.test_questions import PHONE, publish
from tests.installation import wait_until
from tests.lab import crowd_task
from tests.runs.crowd.people import with_gold

STUDY = {
    "consent": "We keep your answers under a **pseudonym**.",
    "questions": [{"ask": "choice", "name": "country", "question": "Where do you live?", "options": ["IT", "FR"]}],
    "admit": [{"column": "country", "operator": "!=", "value": "FR"}],
    "quotas": [{"question": "country", "max": 1}],
    "debrief": "We compared two wordings.",
    "access": "personal",
}
QUALITY = {
    "training": 1,
    "test": 1,
    "attention_checks": [{"question": "Choose blue.", "options": ["red", "blue"], "answer": "blue"}],
}


def see(page, text):
    expect(page.locator("main")).to_contain_text(text)
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def choose(page, *options):
    for option in options:
        for radio in page.get_by_role("radio", name=option).all():
            radio.check()


def arrive(page, link, country):
    page.goto(link)
    press(page, "I agree")
    press(page, "Continue")
    expect(page.get_by_text("Where do you live?")).to_be_visible()
    choose(page, country)
    press(page, "Continue")
    return page


def test_a_controlled_study_from_consent_to_code_on_a_phone_and_a_desktop(site, new_page):
    task = {"group": "g", "votes": 1, "title": "Cats", "instructions": "Look **closely**.", "study": STUDY}
    _, link = publish(site, {label: crowd_task(**task, quality=QUALITY) for label in "ab"}, with_gold(4, 3))
    wait_until(lambda: site.sql("SELECT COUNT(*) FROM crowd_order WHERE is_open") == [(2,)])
    for number in range(4):
        sql = "INSERT INTO crowd_personallink (key, pseudonym, created_at, project_id) VALUES (?, ?, '2027-01-01', 1)"
        site.sql(sql, f"k{number}", f"l{number}")

    phone = new_page(**PHONE)
    phone.goto(link)
    see(phone, "needs a personal link")
    phone.goto(f"{link}?p=k0")
    see(phone, "under a pseudonym")
    press(phone, "I do not agree")
    see(phone, "Nothing about you was stored")
    phone.goto(f"{link}?p=k0")
    press(phone, "I agree")
    see(phone, "Look closely")
    press(phone, "Continue")
    see(phone, "Where do you live?")
    choose(phone, "IT")
    press(phone, "Continue")
    see(phone, "These do not count")
    choose(phone, "no")
    press(phone, "Submit")
    see(phone, "It purrs.")
    phone.go_back()
    phone.goto(f"{link}?p=k0")
    press(phone, "Continue")
    see(phone, "A short test")
    choose(phone, "yes")
    press(phone, "Submit")
    see(phone, "Choose blue.")
    choose(phone, "yes", "blue")
    phone.reload()
    expect(phone.get_by_role("radio", checked=True)).to_have_count(4)

    desktop = new_page()
    desktop.goto(f"{link}?p=k0")
    choose(desktop, "no", "red")
    press(phone, "Submit")
    see(phone, "Items saved: 3")
    press(desktop, "Submit")  # the same page again, which changes nothing
    see(desktop, "Items saved: 3")
    press(phone, "Stop here")
    see(phone, "We compared two wordings.")
    code = phone.locator("#code").inner_text()

    see(arrive(desktop, f"{link}?p=k1", "FR"), "This study is not for you")
    see(arrive(desktop, f"{link}?p=k2", "IT"), "These do not count")
    see(arrive(desktop, f"{link}?p=k3", "IT"), "Every place is taken")

    phone.goto(f"{link}?p=k0")
    see(phone, "You have finished")
    expect(phone.get_by_role("button")).to_have_count(0)  # having read the debrief, they can do no more
    expect(phone.locator("#code")).to_have_text(code)
    counted = site.sql("SELECT responses FROM crowd_answer WHERE status = 'counted'")
    assert [json.loads(responses)["label"] for (responses,) in counted] == ["yes", "yes"]
