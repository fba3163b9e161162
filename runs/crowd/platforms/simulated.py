"""Made-up participants, each with a skill of their own, who answer around a made-up truth for each item."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from random import Random

from runs.crowd.orders import batches
from runs.crowd.params import DoParams
from runs.crowd.rehearsal import Reply, Turn
from runs.crowd.subjects import Subject

TEAM = 20  # an item's first votes come from the first team, the next twenty from a second, and so on
SKILLS = (0.65, 0.95)


def simulated_turns(units: Iterable[dict[int, Subject]], params: DoParams, *, label: str, seed: int) -> Iterator[Turn]:
    """An item's nth answer depends on neither the other items nor the number of votes."""
    prefix = f"sim-{label}-" if params.group else "sim-"  # the conditions of a group share nobody
    questions = params.questions

    @cache
    def skill(participant: str) -> float:
        return Random(f"{seed} {participant}").uniform(*SKILLS)

    def reply(participant: str, subject: Subject) -> Reply:
        person = Random(f"{seed} {participant} {subject.key}")
        responses = {
            q.name: q.clean(q.make_up(Random(f"{seed} {q.name} {subject.key}"), person, skill(participant)))
            for q in questions
        }
        return Reply(responses, round(person.lognormvariate(2, 0.5), 1))

    for batch in units:
        queues = {unit_id: Random(f"{seed} {s.key}").sample(range(TEAM), TEAM) for unit_id, s in batch.items()}
        for vote in range(params.votes_per_item):
            work = defaultdict(list)
            for unit_id, queue in queues.items():
                work[f"{prefix}{vote - vote % TEAM + queue[vote % TEAM] + 1:02}"].append(unit_id)
            for participant, unit_ids in work.items():
                for page in batches(unit_ids, params.items_per_page):
                    yield Turn(participant, {unit_id: reply(participant, batch[unit_id]) for unit_id in page})
