import time

from tests.installation import wait_until
from tests.lab import code

SET_UP = """
from django.contrib.auth.models import User
from runs.notifications.destinations import save_destination
from runs.notifications.models import Destination
from workflows.models import Project
ada = User.objects.create_superuser("ada", "ada@lab.example")
new = Destination(project=Project.objects.create(name="Study"))
save_destination(new, by=ada, name="Hook", url={url!r}, allow_private=True)
"""


def test_a_command_delivers_before_it_exits_and_only_a_server_fires_schedules(installation, mailbox, receiver):
    installation.env["CROWDHUB_SMTP_URL"] = mailbox.url
    installation.python(SET_UP.format(url=receiver.url))
    file = installation.write("study.json", {"name": "Study", "blocks": {"one": code("return 1")}})
    installation.report("run", file)
    assert [each["title"] for each in receiver.received] == ["Run 1 finished"]
    assert [mail["Subject"] for _, mail in mailbox.received] == ["Run 1 finished: Study · Study"]

    due = time.gmtime(time.time() - 60)
    installation.sql(
        "INSERT INTO schedules_schedule (workflow_id, cron, time_zone, source, parameters, date_offset, allow_overlap,"
        " is_on, author_id, next_at, revision, stopped_because, last_complaint, carried_answers, created_at)"
        " VALUES (1, ?, 'UTC', 'live', '{}', 0, FALSE, TRUE, 1, ?, 1, '', '', 0, '2020-01-01')",
        f"{due.tm_min} {due.tm_hour} * * *",
        time.strftime("%Y-%m-%d %H:%M:00", due),
    )
    receiver.status = "trickle"
    assert installation.report("run", file)["state"] == "finished"
    assert installation.sql("SELECT * FROM schedules_firing") == []

    receiver.status = 200
    installation.serve()
    wait_until(lambda: receiver.received[-1]["title"] == "Run 3 finished")
    assert receiver.received[-1]["message"].endswith(f"{installation.url}/runs/3/")
    assert installation.sql("SELECT outcome, run_id FROM schedules_firing") == [("started", 3)]
    wait_until(lambda: len(installation.server.children()) == 2)  # the workers and the web server
    assert "Traceback" not in installation.log
