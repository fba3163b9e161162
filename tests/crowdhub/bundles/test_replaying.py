import datetime as dt
import sys

import pytest

from crowdhub.bundles.verdicts import reproduction
from runs import reports, retention, services
from runs.connections.services import add_connection
from runs.crowd.models import Answer, Job, Participant
from runs.crowd.privacy import erase_participant
from runs.flow.approval import decide
from runs.housekeeping import remove_unused_outputs
from runs.models import Run
from runs.notifications.models import OutboxEntry
from runs.reruns import rerun_from
from tests.crowdhub.bundles.bundling import (
    altered,
    bundle_of,
    imported,
    manifest_of,
    members_of,
    replayed,
    verdicts,
)
from tests.lab import code, crowd_task, texts
from tests.media_files import image
from tests.runs.crowd.people import Person, with_gold
from workflows.errors import Refusal
from workflows.media import add_media
from workflows.models import Project
from workflows.plugins.switches import set_switch
from workflows.projects import delete_project
from workflows.values import Value

LABELS = {"type": "aggregate", "after": ["ask"]}


def everything_in(content):
    return b"".join(members_of(content).values()).decode()


def test_a_rehearsal_with_groups_gold_adaptive_votes_and_two_tasks_outlives_its_project(lab):
    quality = {"gold_column": "label_gold", "gold_every": 2, "gold_before_judging": 2}
    second = crowd_task("labels", votes=2, platform="model", model="any")
    second["params"]["task"][1]["name"] = "check"
    blocks = {
        "ask": crowd_task(votes={"min": 2, "max": 5}, quality=quality, simulation={"spammers": 0.3}),
        "labels": LABELS,
        "again": second,
        "third": {**second, "after": ["plain"]},
        "plain": crowd_task(group="design", votes=2),
        "other": crowd_task(group="design", votes=2, question="A cat?"),
        "chance": code("import random\nreturn [{'n': random.random(), 'day': input['day']}]"),
    }
    blocks["chance"]["params"]["values"] = {"day": "{{ date }}"}
    report = lab.run(blocks, items=with_gold(6, 4), simulate=True, seed=7, date=dt.date(2020, 2, 29))
    assert reports.block_outputs(Run.objects.get(), "ask")["gold"].row_count
    content = bundle_of(report)
    delete_project(project=lab.project, typed_name="Lab")
    run = imported(content)
    remove_unused_outputs(grace=0)
    assert lab.finish(run)["outputs"] == report["outputs"]
    assert verdicts(reproduction(run)) == dict.fromkeys(blocks, "identical")
    assert (run.project.item_count, run.version.number, Job.objects.count()) == (10, 1, 0)
    assert replayed(lab, bundle_of(run))["verdict"] == "identical"


def test_a_live_runs_answers_come_back_and_serve_no_live_run(lab):
    blocks = {"ask": crowd_task(votes=1), "check": {"type": "approval", "after": ["ask"]}}
    blocks["labels"] = {"type": "aggregate", "after": ["check"]}
    for count in (2, 3):  # the second run reuses two answers
        live = lab.start(blocks, items=texts(count))
        lab.work()
        Person().start().work()
        lab.work()
        with pytest.raises(Refusal, match="has not finished"):
            bundle_of(live)
        decide(run=live, label="check", approved=True)
        report = lab.finish(live)
    content, answers = bundle_of(live), Answer.objects.count()
    assert manifest_of(content)["runs"][0]["blocks"]["ask"]["counters"]["answers_reused"] == 2
    run = imported(content)
    assert lab.finish(run)["outputs"] == report["outputs"]
    assert set(verdicts(reproduction(run)).values()) == {"identical"}
    assert Answer.objects.count() == answers and not OutboxEntry.objects.filter(run=run).exists()

    afresh = lab.finish(services.start_run(workflow=run.workflow, options=services.RunOptions()))
    assert (afresh["state"], afresh["blocks"]["ask"]["answers_reused"]) == ("waiting", 0)

    erase_participant(Participant.objects.first())
    with pytest.raises(Refusal, match="erased"):
        bundle_of(live)


def test_rounds_products_and_skips_are_replayed(lab):
    lab.run({"make": code("return [{'n': 10}]", produces=["base"])}, name="Maker", simulate=True)
    lab.save({"double": code("return [{'n': row['n'] * 2} for row in input['default']]")}, name="Double")
    until = [{"column": "n", "operator": "equals", "value": 40}]
    blocks = {
        "start": code("return input['base']['Maker.make']", requires=["base"]),
        "loop": {
            "type": "workflow",
            "after": ["start"],
            "params": {"workflow": "Double", "until": until, "max_rounds": 5},
        },
        "broken": code("return 1 / 0"),
        "end": code("return [len(input['broken']), input['loop']]", "broken", "loop"),
    }
    run = lab.start(blocks, simulate=True)
    lab.work()
    services.skip_block(run, "broken")
    lab.work()
    [rerun] = rerun_from(run=run, label="end")
    assert lab.finish(rerun)["outputs"] == {"end": [0, [{"n": 40}]]}
    found = replayed(lab, bundle_of(rerun))
    same = ["start", "loop", "loop.1.double", "loop.2.double", "end"]
    assert verdicts(found) == dict.fromkeys(same, "identical") | {"broken": "skipped"}


def test_what_has_an_effect_varies_or_is_missing_is_taken_from_the_record(lab, install, tmp_path):
    mark = tmp_path / "mark"
    gone = install("gone", "def run(self, context): return [{'a': 1}]")
    install("posts", f"pure = False\ndef run(self, context): return open({str(mark)!r}, 'a').write('p')")
    set_switch("shell", on=True)
    script = f"open({str(mark)!r}, 'a').write('s')"
    blocks = {
        "shell": {"type": "shell", "params": {"program": sys.executable, "arguments": ["-c", script]}},
        "posts": {"type": "posts"},
        "gone": {"type": "gone"},
        "dice": code("return Math.random()"),
        "end": code("return [input['gone'], input['dice']]", "gone", "dice"),
    }
    blocks["dice"]["params"]["language"] = "javascript"
    content = bundle_of(lab.run(blocks))
    gone.unlink()
    mark.unlink()
    found = replayed(lab, content)
    assert verdicts(found) == dict.fromkeys(blocks, "recorded") | {"end": "identical"}
    assert not mark.exists() and "not checked: 4" in found["summary"]
    assert "was not saved for editing" in found["notes"][0]
    assert found["changed_versions"]["block gone"]["here"] is None
    [rerun] = rerun_from(run=Run.objects.get(pk=found["run"]), label="end")
    lab.work()
    assert verdicts(reproduction(rerun)) == verdicts(found)


def test_outputs_that_retention_removed_are_computed_again(lab):
    report = lab.run({"first": code("return [{'n': 1}]"), "last": code("return input['first']", "first")})
    Run.objects.update(ended_at=dt.datetime(2020, 1, 1, tzinfo=dt.UTC))
    assert retention.thin(30).outputs == 1
    assert verdicts(replayed(lab, bundle_of(report))) == {"first": "identical", "last": "identical"}


@pytest.mark.parametrize(
    ("recorded", "verdict", "words"),
    [
        (b'{"n":1,"x":0.25}\n{"n":3,"x":0.5}\n', "differs", "row 2, “n” was 3 and is 2"),
        (b'{"n":true,"x":0.25}\n{"n":2,"x":0.5}\n', "differs", "was true and is 1"),
        (b'{"n":1,"x":0.2500000000000001}\n{"n":2,"x":0.5}\n', "close", "at most 1.1e-16"),
    ],
)
def test_a_difference_is_told_in_words(lab, recorded, verdict, words):
    content = bundle_of(lab.run({"sums": code("return [{'n': n, 'x': n / 4} for n in (1, 2)]")}))
    found = replayed(lab, altered(content, files={"data/0002-sums-out.jsonl": recorded}))
    assert found["verdict"] == verdict and words in found["blocks"]["sums"]["detail"]


def test_a_changed_answer_or_item_shows(lab):
    content = bundle_of(lab.run({"ask": crowd_task(votes=1), "labels": LABELS}, items=texts(2), simulate=True))
    members = members_of(content)
    name, items = "data/0002-ask-out.jsonl", "data/0001-items.jsonl"
    swapped = members[name].replace(b'"yes"', b'"maybe"').replace(b'"no"', b'"maybe"')
    assert verdicts(replayed(lab, altered(content, files={name: swapped})))["labels"] == "differs"
    reworded = altered(content, files={items: members[items].replace(b"Animal", b"Beast")})
    assert verdicts(replayed(lab, reworded))["ask"] == "differs"
    renumbered = altered(content, files={items: members[items].replace(b'"id":2', b'"id":5')})
    assert verdicts(replayed(lab, renumbered)) == {"ask": "failed", "labels": "not_run"}


def test_no_secret_code_or_platform_id_leaves(lab):
    stored, person = "stored-secret-4711", "5f0c0ffee0ddba11c0ffee01"
    add_connection(project=lab.project, name="api", kind="http", by=None, url="https://api.invalid", secret=stored)
    task = crowd_task(votes=1, platform="recruiter", completed_url="https://panel.invalid/done?cc=C0DE42")
    task["params"]["study"] = {"completion_code": "PAYME"}
    task["params"]["task"][1] = {"ask": "text", "name": "said", "question": "Who are you?"}
    blocks = {"ask": task, "copy": code("return input['ask']", "ask"), "key": code("return len(input['k'])")}
    blocks["key"]["params"]["values"] = {"k": "{{ params.api_key }}"}
    workflow = lab.save(blocks, parameters={"api_key": "default-key-1", "password": "hunter2"})
    options = services.RunOptions(
        items=Value.of([{"id": 1, "text": f"Quotes\n{stored}."}]), parameters={"api_key": "given-key-0002"}
    )
    run = services.start_run(workflow=workflow, options=options)
    lab.work()
    Person(f"{Job.objects.get().study.link}?id={person}").start().work(f"I am {person}")
    assert person in str(lab.finish(run)["outputs"])
    content = bundle_of(run)
    text = everything_in(content)
    assert not [
        each for each in (stored, person, "C0DE42", "PAYME", "hunter2", "default-key", "given-key") if each in text
    ]
    assert f"I am {Participant.objects.get().name}" in text
    assert verdicts(replayed(lab, content)) == {"ask": "identical", "copy": "identical", "key": "recorded"}


def test_a_recordings_platform_ids_become_pseudonyms(lab):
    workers = ["A3ZZZ9QWERTY12", "A1BCD2EFGH345I", "A2MMM7NNN8OOO9"]
    recording = [
        {"item": item, "worker": worker, "label": "yes" if (item + number) % 3 else "no"}
        for item in range(1, 7)
        for number, worker in enumerate(workers)
    ]
    content = bundle_of(lab.run({"ask": crowd_task(), "labels": LABELS}, items=texts(6), recording=recording))
    assert not [worker for worker in workers if worker in everything_in(content)]
    assert replayed(lab, content)["verdict"] == "identical"


def test_only_the_media_that_were_shown_travel(lab, tmp_path):
    (path := tmp_path / "picture").write_bytes(image())
    add_media(project=lab.project, files=[("cats/tabby é.png", path), ("private.png", path)])
    task = crowd_task(votes=1)
    task["params"]["task"][0] = {"show": "image", "column": "file"}
    report = lab.run({"ask": task}, items=[{"file": "tabby é.png"}], simulate=True)
    project = Project.objects.get(pk=replayed(lab, bundle_of(report))["project"])
    assert [(file.name, file.content.size) for file in project.media_files.all()] == [
        ("cats/tabby é.png", len(image()))
    ]
    found = replayed(lab, bundle_of(report, with_media=False))
    assert (found["verdict"], found["notes"]) == ("identical", ["Uploaded media were left out."])
