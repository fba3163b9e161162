from pathlib import Path

import pytest
from django.db import connection

from runs import reports, services
from runs.crowd.models import Answer, Unit
from runs.crowd.privacy import erase_participant
from runs.models import Output
from runs.outputs import load_value
from runs.reruns import rerun_from
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person
from workflows.errors import Refusal

STUDY = {
    "ask": crowd_task(votes=2),
    "copy": code('print(input["ask"])\nreturn input["ask"][::-1]', "ask", cache=True, produces="answers"),
    "nested": {"type": "workflow", "after": ["copy"], "params": {"workflow": "Inner"}},
    "broken": code('raise ValueError(input["ask"])', "ask"),
    "unrelated": code("return 1"),
}


def answered_study(lab, blocks=STUDY):
    lab.save({"inner": code('return input["default"][1:]')}, "Inner")
    run = lab.start(blocks, items=texts(40))
    lab.work()
    person, _ = Person().work(), Person().work()
    lab.work()
    return run, person.record


def test_erasing_removes_a_participant_from_every_stored_output_and_the_file(lab):
    first, participant = answered_study(lab)
    lab.run(STUDY, items=texts(40))
    lab.run({"use": code('return input["answers"]', requires="answers")}, name="Consumer")

    erase_participant(participant)

    name = participant.name.encode()
    assert not any(name in load_value(output.pk).text() for output in Output.objects.all())
    database = Path(connection.settings_dict["NAME"])
    assert not any(name in file.read_bytes() for file in database.parent.glob(f"{database.name}*"))
    assert (Answer.objects.count(), reports.report(first.pk)["outputs"]["unrelated"]) == (40, 1)


def test_what_was_erased_is_never_an_input_and_a_rerun_buys_it_again(lab):
    run, participant = answered_study(lab)
    erase_participant(participant)

    services.retry_run(run)
    assert "input was erased" in lab.finish(run)["blocks"]["broken"]["error"]
    [rerun] = rerun_from(run=run, label="ask")
    assert lab.finish(rerun)["blocks"]["ask"]["answers_missing"] == 40
    Person().work()
    assert len(lab.finish(rerun)["outputs"]["nested"]) == 79


def test_erasing_waits_for_a_run_that_is_still_using_the_answers(lab):
    _, participant = answered_study(lab, STUDY | {"check": {"type": "approval", "after": ["ask"]}})

    with pytest.raises(Refusal, match="has yet to finish"):
        erase_participant(participant)

    assert Answer.objects.count() == 80


def test_erasing_reaches_what_a_later_task_showed_and_a_rerun_shows_the_rest_again(lab):
    quote = code('return [{"text": f"{row[\'worker\']} said {row[\'label\']}"} for row in input["ask"]]', "ask")
    blocks = {"ask": crowd_task(votes=2), "quote": quote, "review": crowd_task("quote", votes=1)}
    lab.run(blocks, items=texts(1))
    erased, kept = Person().work().record, Person().work().record
    lab.work()
    Person().work()
    lab.work()

    erase_participant(erased)

    assert [unit.shown["text"] for unit in Unit.objects.order_by("pk")] == ["Animal 1", "", ""]
    again = lab.run(blocks | {"ask": crowd_task(votes=1)}, items=texts(1))
    assert again["blocks"]["review"]["answers_reused"] == 1
    assert any(unit.shown.get("text") == f"{kept.name} said yes" for unit in Unit.objects.all())
    erase_participant(kept)
    assert not any("said" in unit.shown.get("text", "") for unit in Unit.objects.all())
