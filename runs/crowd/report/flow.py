"""Who came, who was excluded, and the answers that they left."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from runs.crowd.jobs.roll import Fate
from runs.crowd.models import Participant
from runs.crowd.report.parts import NONE, Section, Table, count, quoted
from runs.crowd.report.tasks import Study, Task
from workflows.values import batches

MAX_CONDITIONS = 8  # side by side


def flow_of(study: Study) -> Section:
    section, who = Section(study.name, f"{study.first.who.capitalize()}s"), study.first.who
    section.notes += filter(None, map(_progress, study.tasks))
    for tasks in batches(study.gathered, MAX_CONDITIONS):
        has_total = len(study.gathered) > 1
        columns = [*(task.name for task in tasks), *["All"] * has_total] if len(study.tasks) > 1 else ["Number"]
        fates = [Counter(task.fates.values()) for task in tasks] + [Counter(study.fates.values())] * has_total
        rows: list[list[Any]] = [["Began", *(counts.total() for counts in fates)]] if study.gathered[0].rolls else []
        rows += [
            [fate.label, *(counts[fate] for counts in fates)]
            for fate in [*list(Fate)[1:], Fate.COUNTED]
            if fate == Fate.COUNTED or any(counts[fate] for counts in fates)
        ]
        note = f"“All” counts each {who} once." if study.design == "within" else ""
        section.tables.append(Table.of(f"Flow of {who}s", ["", *columns], rows, note=note))
        section.tables.append(Table.of("Answers", ["", *columns], _answer_rows(tasks, study if has_total else None)))
    if any(not task.rolls for task in study.gathered):
        section.notes.append("This run has only the answers that were used, and no record of anybody who was left out.")
    if any(len(task.finished) > 1 for task in study.tasks):
        section.notes.append("Items and answers are added up over the rounds, so one that recurs counts each time.")
    if erased := erased_since(study):
        section.notes.append(f"{count(erased, who)} counted here had their data erased afterwards.")
    if study.first.has_path:
        section.tables += _backgrounds(study)
    return section


def erased_since(study: Study) -> int:
    numbers = [person for person in study.fates if isinstance(person, int)]
    return len(numbers) - sum(Participant.objects.filter(pk__in=some).count() for some in batches(numbers, 900))


def _progress(task: Task) -> str:
    if task.block.is_finished:
        return "" if task.figures else f"The answers of {quoted(task.name)} are no longer stored."
    state = f"{quoted(task.name)} has not finished (its state is “{task.block.state.replace('_', ' ')}”)."
    order = next((each for each in task.orders if each.run_id == task.block.run.pk), None)
    return f"{state} It has {order.total - order.missing:,} of {count(order.total, 'answer')}." if order else state


def _answer_rows(tasks: list[Task], whole: Study | None) -> Iterator[list[Any]]:
    def row(title: str, cells: list[Any], total: Any = "") -> list[Any]:
        return [title, *cells, *([total] if whole else [])]

    figures = [task.figures for task in tasks]
    yield row("Items", [each["items"] for each in figures])
    sums = {
        "answers": "Answers in the results",
        "earlier": "Of those, given before this run",
        "excluded": "Answers left out by exclusions",
        "missing": "Answers wanted and not obtained",
    }
    for name, title in sums.items():
        if name == "answers" or any(each.get(name) for each in figures):
            yield row(title, [each.get(name) for each in figures], whole and whole.total(name))
    yield row("Answers for each item", [votes_given(task) for task in tasks])
    if any(task.is_adaptive and task.rolls for task in tasks):
        yield row("Votes saved by stopping early", [votes_saved(task) for task in tasks])
    if any(each.get("gold_seen") for each in figures):
        right = [f"{e['gold_right']:,} of {e['gold_seen']:,}" if e.get("gold_seen") else NONE for e in figures]
        yield row("Hidden gold right, among those kept", right)
    if any(times := [each.get("median_seconds") for each in figures]):
        yield row("Median seconds for an item", [NONE if time is None else f"{time:,.1f}" for time in times])


def votes_given(task: Task) -> str:
    fewest, most = task.figures["fewest_votes"], task.figures["most_votes"]
    mean = task.figures["answers"] / max(task.figures["items"], 1)
    return str(most) if fewest == most else f"{fewest} to {most} (mean {mean:.1f})"


def votes_saved(task: Task) -> int:
    """Against the most for every item. A vote that was wanted and never came is no saving."""
    figures = task.figures
    return figures["possible"] - figures["answers"] - figures["missing"] if task.is_adaptive and task.rolls else 0


def _backgrounds(study: Study) -> Iterator[Table]:
    """Only choices from a list. What somebody has typed may name them."""
    questions = [question for question in study.rules.questions if getattr(question, "options", None)]
    questions = [question for question in questions if question.model_dump()["ask"] == "choice"]
    tables = [block.table("out") for task in study.tasks for block in task.finished] if questions else []
    if not tables or None in tables:
        return
    people: dict[str, list[Any]] = {}
    for table in filter(None, tables):
        for row in table.rows():
            if row["worker"] not in people:
                people[row["worker"]] = [row.get(question.name) for question in questions]
    rows = []
    for at, question in enumerate(questions):
        given = Counter(part for cells in people.values() for part in _parts(cells[at]))
        rows += [[question.name, option.label or option.value, given[option.value]] for option in question.options]
        rows += [[question.name, "(no answer)", given[None]]] * bool(given[None])
    yield Table.of("Those whose answers are in the results", ["Question", "Answer", "Number"], rows, text_columns=2)


def _parts(cell: Any) -> list[Any]:
    return (cell or [None]) if isinstance(cell, list) else [cell]
