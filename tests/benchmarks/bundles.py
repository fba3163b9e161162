"""Bundles: python -m tests.benchmarks.bundles [ANSWERS]

Makes a finished run with that many answers (a million by default, ten for each item) and a majority vote, then times
its export, its import into an empty home, and the replay, each in a process of its own. The answers are made up, and
put in as the crowd task's output: collecting them is what tests.benchmarks.tasks measures.
"""

import random
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from tests.installation import Installation

VOTES = 10


def make_run(count):
    from runs.crowd.block import Do
    from runs.crowd.models import Recruit, Study
    from tests.lab import Lab, crowd_task
    from workflows.spool import Spool

    chance, lab = random.Random(0), Lab()
    items = [{"id": n, "text": f"Animal {n} weighs {chance.random():.6f} kg"} for n in range(count // VOTES)]
    answers = Spool().table(
        item
        | {"item": str(item["id"]), "worker": f"p{worker:015x}", "seconds": round(chance.uniform(1, 20), 1)}
        | {"answered_by": "person", "label": chance.choice(["yes", "no"])}
        for item in items
        for worker in chance.sample(range(2000), VOTES)
    )
    lab.run({"ask": crowd_task()}, items=items[:1], simulate=True, name="Earlier")
    for person in lab.project.participants.all():  # so that the export has platforms' ids to look for
        Recruit.objects.create(study=Study.objects.get(), participant=person, external_id=f"{person.pk:x>24}")
    blocks = {"ask": crowd_task(votes=VOTES), "labels": {"type": "aggregate", "after": ["ask"]}}
    blocks["labels"]["params"] = {"method": "majority"}
    with mock.patch.object(Do, "run", lambda self, context: answers if context.phase == "wait" else {}):
        assert lab.finish(lab.start(blocks, items=items, simulate=True))["state"] == "finished"


def export(path):
    from crowdhub.bundles.writing import write_bundle
    from runs.models import Run

    with Path(path).open("wb") as file:
        manifest = write_bundle(Run.objects.latest("pk"), file)
        return f"{sum(each.size for each in manifest.files.values()) / 1e6:.0f} MB in {file.tell() / 1e6:.1f} MB"


def import_(path):
    from crowdhub.bundles.importing import import_bundle

    return f"{import_bundle(Path(path)).project.item_count:,} items"


def replay(path):
    from crowdhub.bundles.verdicts import reproduction
    from runs.engine import tasks
    from runs.models import Run

    tasks.work()
    return reproduction(Run.objects.get())["verdict"]


def measure(stage, path):
    began, cpu = time.perf_counter(), time.process_time()
    result = globals()[stage](path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    took = f"{time.perf_counter() - began:5.1f} s, {time.process_time() - cpu:5.1f} s of CPU"
    print(f"{stage.rstrip('_'):7} {took}, {peak:4.0f} MB at most: {result}")


def main(count=1_000_000):
    root = str(Path(__file__).parents[2])
    start = f"import sys; sys.path.insert(0, {root!r}); from tests.benchmarks import bundles\n"
    with tempfile.TemporaryDirectory() as folder:
        first, second = Installation(Path(folder, "first")), Installation(Path(folder, "second"))
        first.python(f"{start}bundles.make_run({count})")
        print(f"{count:,} answers")
        for home, stage in (first, "export"), (second, "import_"), (second, "replay"):
            print(home.python(f"{start}bundles.measure({stage!r}, {folder + '/bundle.zip'!r})").strip())
        first.close()
        second.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
