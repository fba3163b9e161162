import pytest
from django.contrib.auth.models import User
from typer.testing import CliRunner

from crowdhub.cli import app, schedule_command
from runs.schedules.models import Schedule
from tests.lab import code, crowd_task
from workflows.errors import Refusal


@pytest.fixture
def schedule(lab, monkeypatch):
    monkeypatch.setattr(schedule_command, "open_home", lambda: None)  # the test's database is open already
    lab.save({"a": code("return 1")}, "Count", parameters={"size": 1}, time_zone="Europe/Rome")
    lab.save({"ask": crowd_task()}, "Ask")
    User.objects.create_superuser("admin")

    def command(*arguments):
        return CliRunner().invoke(app, ["schedule", lab.project.name, *arguments], catch_exceptions=False).stdout

    return command


def test_a_schedule_is_made_once_and_only_what_is_given_changes(schedule):
    assert "rehearses “Count”: At 09:00 every day (Europe/Rome)" in schedule("Count", "--cron", "0 9 * * *")
    assert "runs “Count”" in schedule("Count", "--live", "--param", "size=3", "--date-offset", "-1")
    assert "It is off." in schedule("Count", "--off")
    assert "It is off." in schedule("Count")

    [saved] = Schedule.objects.all()
    assert (saved.cron, saved.source, saved.parameters, saved.date_offset) == ("0 9 * * *", "live", {"size": 3}, -1)
    assert (saved.author.username, saved.next_at, saved.revision) == ("admin", None, 3)


def test_a_live_schedule_that_asks_people_needs_a_budget(schedule):
    with pytest.raises(Refusal, match="needs a budget"):
        schedule("Ask", "--cron", "0 9 * * *", "--live")
    assert "budget is 5,000 answers" in schedule("Ask", "--cron", "0 9 * * *", "--live", "--answers", "5000")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Cuont"], "Count"),
        (["Count", "--live"], "Give --cron"),
        (["Count", "--cron", "daily"], "five parts"),
        (["Count", "--cron", "0 9 * * *", "--answers", "-1"], "--answers: "),
        (["Count", "--cron", "0 9 * * *", "--date-offset", "400"], "--date-offset: "),
        (["Count", "--cron", "0 9 * * *", "--param", "colour=red"], "colour"),
        (["Count", "--cron", "0 9 * * *", "--author", "outsider"], "not an editor"),
    ],
)
def test_a_refusal_names_its_cause_and_saves_nothing(schedule, arguments, cause):
    User.objects.create_user("outsider")
    with pytest.raises(Refusal, match=cause):
        schedule(*arguments)
    assert not Schedule.objects.exists()


def test_it_does_not_guess_among_several_schedules_or_at_an_author(schedule):
    schedule("Count", "--cron", "0 9 * * *")
    Schedule.objects.create(workflow=Schedule.objects.get().workflow, cron="0 17 * * *")
    assert schedule("Count").count("rehearses") == 2
    with pytest.raises(Refusal, match="has 2 schedules"):
        schedule("Count", "--off")
    User.objects.filter(username="admin").update(is_active=False)
    with pytest.raises(Refusal, match="no administrator"):
        schedule("Ask", "--cron", "0 9 * * *")
