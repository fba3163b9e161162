"""The sentences of the methods paragraph that say how the answers were obtained."""

from collections import Counter
from collections.abc import Iterator

from runs.crowd.jobs.roll import Fate
from runs.crowd.report.design import models_of, platform_title, quality_rules
from runs.crowd.report.flow import votes_given
from runs.crowd.report.parts import count, days, listed, quoted
from runs.crowd.report.pay import Pay
from runs.crowd.report.references import References
from runs.crowd.report.tasks import Study, Task
from runs.money.amounts import spell

LOSSES = {
    Fate.SCREENED_OUT: "screened out",
    Fate.OVER_QUOTA: "turned away by a quota",
    Fate.FAILED_TEST: "stopped by the qualification test",
    Fate.ATTENTION: "excluded for failing attention checks",
    Fate.SPEED: "excluded for answering too fast",
    Fate.GOLD: "excluded for low accuracy on gold items",
    Fate.RETURNED: "excluded after returning their submission",
    Fate.REJECTED: "excluded after their submission was rejected",
    Fate.BY_HAND: "excluded by a researcher",
}


def of_study(study: Study, references: References) -> Iterator[str]:
    for task in study.tasks:
        if not task.block.is_finished and task.block.state != "skipped":
            yield f"The task {quoted(task.name)} did not finish."
    if not (tasks := study.gathered):
        return
    yield from _of_design(study, references)
    yield from _of_people(study)
    rules = {task.name: listed(quality_rules(task)) for task in tasks}
    if len(set(rules.values())) == 1:
        yield from [f"Quality control used {rule}." for rule in set(rules.values()) if rule]
    else:
        yield from [f"Quality control in {quoted(name)} used {rule}." for name, rule in rules.items() if rule]
    for task in tasks:
        yield from _of_answers(task)


def _of_design(study: Study, references: References) -> Iterator[str]:
    names, task = listed(quoted(task.name) for task in study.tasks), study.first
    if study.design == "stages":
        apart = f", and no {task.who} took part in more than one" * (study.rules.design == "between" and task.has_path)
        yield f"The work went through the stages {names}{apart}."
    elif study.design and (task.is_for_models or not task.is_live):
        between = f"{study.design}-subjects " * (not task.is_for_models)
        yield f"There were {len(study.tasks)} {between}conditions, {names}."
    elif study.design == "between":
        yield f"In a between-subjects design, participants were allotted by blocked randomisation to one of {names}."
    elif study.design == "within":
        square = "a balanced Latin square" + references.cite("Williams, 1949")
        yield f"In a within-subjects design, participants were offered {names} in the orders of {square}."


def _of_people(study: Study) -> Iterator[str]:
    task, fates = study.gathered[0], Counter(study.fates.values())
    if (task.is_live and task.is_for_models) or not all(each.rolls for each in study.gathered):
        return
    times = [each.figures[end] for each in study.gathered for end in ("first_at", "last_at") if each.figures[end]]
    what = "the study" if study.design else f"the task {quoted(task.name)}"
    if task.is_live:
        where = "a link" if task.platform == "link" else platform_title(task)
        yield f"Through {where}, {count(fates.total(), 'person', 'people')} began {what}."
    else:
        yield f"In all, {count(fates.total(), task.who)} began {what}."
    losses = [f"{fates[fate]:,} {_was(fates[fate])} {words}" for fate, words in LOSSES.items() if fates[fate]]
    losses += [f"{fates[Fate.NO_ANSWER]:,} gave no answer"] * bool(fates[Fate.NO_ANSWER])
    losses += [f"{fates[Fate.UNUSED]:,} gave only answers that were not needed"] * bool(fates[Fate.UNUSED])
    if losses:
        yield f"Of these, {listed(losses)}, which left {count(fates[Fate.COUNTED], task.who)}."
    if task.is_live and times:
        agreed = all(each.figures["all_consented"] for each in study.gathered)
        yield f"Participants {'agreed to a consent form and ' * agreed}answered {days(min(times), max(times))}."
    terms = task.block.spec.params
    reuses = any(roll.order.reused for each in study.tasks for roll in each.rolls)  # which may have had other terms
    if task.is_live and terms.get("reward") and terms.get("estimated_minutes") and not reuses:
        yield f"The reward offered was {terms['reward']} for an estimated {terms['estimated_minutes']} min."


def _of_answers(task: Task) -> Iterator[str]:
    figures, (least, most) = task.figures, task.votes
    workers = sum(fate == Fate.COUNTED for fate in task.fates.values())
    who = count(workers, task.who)
    if task.is_live and task.is_for_models and (models := models_of(task)):
        temperature = task.block.spec.params.get("temperature", 0)
        who = f"the language model{'s' * (len(models) > 1)} {listed(models, most=20)} at temperature {temperature}"
        who += f" ({count(workers, 'sample')}, each taken as a voter)" * bool(temperature)
    rounds = f" over {len(task.finished)} rounds" * (len(task.finished) > 1)
    answers, items = count(figures["answers"], "answer"), count(figures["items"], "item")
    yield f"In {quoted(task.name)}, {who} gave {answers} to {items}{rounds}, {votes_given(task)} per item."
    if task.is_adaptive:
        bar = task.params.vote_range.confidence
        yield (
            f"Votes were adaptive: an item was to get {least}, and then more, up to {most}, until the estimated "
            f"confidence in its label reached {bar:g}, a bar that fell as the item neared the maximum."
        )
    if earlier := figures.get("earlier"):
        yield f"Of the answers, {earlier:,} had been given to the same task before this run."
    if missing := figures.get("missing"):
        yield f"The task ended {count(missing, 'answer')} short of what was wanted."


def of_pay(pay: Pay) -> Iterator[str]:
    lead = "Apart from any pay for reused answers, " if pay.reused else ""
    if spent := pay.spent():
        people = listed(pay.to_people())
        cost = f"the cost {'so far is' if pay.held else 'was'} {spell(spent)}"
        sentence = f"{lead}{cost}, fees included; {people}." if people else f"{lead}{cost}."
        yield sentence[0].upper() + sentence[1:]


def _was(amount: int) -> str:
    return "was" if amount == 1 else "were"
