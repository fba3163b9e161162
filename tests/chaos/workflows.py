"""What runs during the faults, and what each workflow must give."""

from tests.lab import code, crowd_task

ITEMS, ROWS, BONUS = 4, 1500, 25
VOTES = {"link": 5, "prolific": 2, "model": 1}
COUNTED = ("first", "flaky", "once")
NOTE = {"ask": "text", "name": "note", "question": "Anything else?", "lines": 1}

# Each execution leaves a line outside the database. `flaky` fails the first time.
COUNT = 'echo "$2" >> "$1"; sleep 0.1; [ "$2" != flaky ] || [ "$(grep -c flaky "$1")" -gt 1 ] && cat'

SETUP = """
import json
from django.contrib.auth.models import User
from django.test import Client
from django_q.brokers import get_broker
from django_q.signing import SignedPackage
from crowdhub.accounts.tokens import create_token
from runs.connections.services import add_connection
from runs.engine.calls import WORK, post
from workflows.items import add_items
from workflows.models import Project, Role
from workflows.plugins.switches import share_switch
from workflows.validation import parse_spec
from workflows.versions import save_workflow

given = json.loads({given!r})
user, browser = User.objects.create_superuser("researcher"), Client()
browser.force_login(user)
share_switch("shell", on=True)
project = Project.objects.create(name="Chaos", uses_site_connections=True)
project.memberships.create(user=user, role=Role.OWNER)
add_items(project=project, rows=given["items"])
for connection in given["connections"]:
    add_connection(**connection, by=None, allow_private=True)
saved = [save_workflow(project=project, spec=parse_spec(each), saved_by=user) for each in given["workflows"]]
call = SignedPackage.dumps(dict(id="0" * 32, name="again", func=WORK, args=(), kwargs={{}}))
print(json.dumps(dict(
    token=create_token(user=user, name="chaos")[1],
    session=browser.cookies["sessionid"].value,
    workflows={{version.workflow.name: version.workflow_id for version in saved}},
    call=[get_broker(post.channel("default")).list_key, call],
)))
"""


def counted(label, after, *, safe_to_repeat=True, **options):
    arguments = ["-c", COUNT, "sh", "{{ params.tally }}", label]
    params = {"program": "sh", "arguments": arguments, "output": "json", "safe_to_repeat": safe_to_repeat}
    return {"type": "shell", "after": [after], "params": params, **options}


def pipeline():
    """All but a chain, so that a step which is stuck holds its run up."""
    return {
        "rows": code(f"return [{{'n': n, 'text': 'row ' + str(n)}} for n in range({ROWS})]"),
        "even": code("return sum(row['n'] for row in input['rows'] if row['n'] % 2 == 0)", "rows"),
        "odd": code("return sum(row['n'] for row in input['rows'] if row['n'] % 2)", "rows"),
        "slow": code("import time\ntime.sleep(0.4)\nreturn input['even'] + input['odd']", "even", "odd"),
        "first": counted("first", "slow"),
        "pause": {"type": "delay", "after": ["first"], "params": {"seconds": 0.5}},
        "flaky": counted("flaky", "pause", retries=1, retry_delay=0.5),
        "once": counted("once", "flaky", safe_to_repeat=False),
        "total": code("return input['once']", "once"),
    }


def asking(platform, **params):
    ask = crowd_task(cache=False, votes=VOTES[platform], platform=platform, **params)
    ask["params"]["task"].append(NOTE)
    return {"ask": ask, "labels": {"type": "aggregate", "after": ["ask"], "params": {"method": "majority"}}}


def documents():
    terms = {"reward": "£1.01", "estimated_minutes": 5, "max_per_participant": ITEMS, "bonus": {"amount": "0.25"}}
    return [
        {"name": "pipeline", "parameters": {"tally": "unset"}, "blocks": pipeline()},
        *({"name": f"link {each}", "blocks": asking("link")} for each in "ab"),
        {"name": "model", "blocks": asking("model", connection="local", model="tiny")},
        *({"name": f"prolific {each}", "blocks": asking("prolific", **terms)} for each in "ab"),
    ]


def label_for(item):
    return "no" if int(item) % 2 else "yes"


def expected(name):
    """The last block's output in a run without faults, which the soak confirms."""
    if name == "pipeline":
        return {"flaky": {"pause": {"slow": sum(range(ROWS))}}}
    return [[str(item), label_for(item), VOTES[name.split()[0]]] for item in range(1, ITEMS + 1)]


def essence(name, output):
    return output if name == "pipeline" else [[row["item"], row["label"], row["votes"]] for row in output]
