"""What was asked, of whom, and under which rules. Other settings are left out, since they may hold secrets."""

from collections.abc import Iterator

from runs.crowd.platforms.registry import platforms
from runs.crowd.report.blocks import Block
from runs.crowd.report.parts import Section, Table, count, listed, percent, quoted, short
from runs.crowd.report.tasks import Study, Task
from runs.crowd.task import Question
from runs.crowd.task.base import as_list
from workflows.blocks.registry import block_types
from workflows.values import as_text

MAX_TEXT = 5000
DESIGNS = {"between": "Between subjects", "within": "Within subjects", "stages": "Stages that follow each other"}


def workflow_table(blocks: list[Block]) -> Table:
    titles = {name: kind.title for name, kind in block_types().items()}
    rows = (
        [each.name, titles.get(each.spec.type, each.spec.type), ", ".join(each.spec.after), _state(each)]
        for each in blocks
        if each.is_last_round
    )
    return Table.of("Blocks", ["Block", "Type", "After", "State"], rows, text_columns=4)


def _state(block: Block) -> str:
    is_kept = block.is_finished and block.run.rerun_of_id and block.origin not in (None, block.run.pk)
    return f"kept from run {block.origin}" if is_kept else block.state.replace("_", " ")


def task_design(task: Task, study: Study) -> Section:
    params, (least, most) = task.params, task.votes
    confidence = f", until the label's confidence is {params.vote_range.confidence:g}"
    facts = {
        "Group": f"{params.group} ({DESIGNS[study.design].lower()})" if study.design else "",
        "Platform": platform_title(task) + ("" if task.is_live else ", which this run did not use"),
        "Models": listed(models_of(task), most=20),
        "Shown": listed(params.shown_columns),
        "Votes for each item": f"{least} to {most}{confidence}" if task.is_adaptive else str(most),
        "Items on a page": "" if task.is_for_models else str(params.items_per_page),
        "Rounds": str(len(task.rounds)) if len(task.rounds) > 1 else "",
        "Quality rules": listed(quality_rules(task)),
    }
    asked = [*params.questions, *(params.study.questions if task.has_path and task is study.first else ())]
    rows = ([question.name, question.question, _answers(question)] for question in asked)
    texts = {"Instructions": params.instructions}
    if task.has_path and task is study.first:
        texts |= {"Consent": params.study.consent, "Debrief": params.study.debrief}
    code = params.study.completion_code
    return Section(
        task.name,
        "Crowd task",
        facts=[(name, short(text, 1000)) for name, text in facts.items() if text],
        tables=[Table.of("Questions", ["Name", "Question", "Answers"], rows, text_columns=3)],
        quoted=[
            (name, short(text.replace(code, "[code]") if code else text, MAX_TEXT).strip())
            for name, text in texts.items()
            if text
        ],
    )


def platform_title(task: Task) -> str:
    return platforms()[task.platform].title if task.platform in platforms() else task.platform


def models_of(task: Task) -> list[str]:
    return [quoted(as_text(name)) for name in as_list(task.block.spec.params.get("model", []))]


def quality_rules(task: Task) -> Iterator[str]:
    """Only those that could take effect: a rule about gold needs gold items."""
    rules = task.params.quality
    if task.is_for_models:
        return
    if task.has_path and rules.training:
        yield f"{count(rules.training, 'practice item')} with feedback"
    if task.has_path and rules.test:
        yield f"a qualification test of {count(rules.test, 'item')} (pass mark {percent(rules.pass_mark)})"
    if task.figures.get("gold_seen"):
        limit = f" (exclusion below {percent(rules.min_accuracy)} correct, from {rules.gold_before_judging} seen)"
        yield "hidden gold items" + limit * bool(rules.min_accuracy)
    if task.has_path and rules.attention_checks:
        checks = count(len(rules.attention_checks), "attention check")
        yield f"{checks} (exclusion after {count(rules.failed_checks_allowed + 1, 'failure')})"
    if rules.min_seconds:
        pages = count(rules.fast_pages_allowed + 1, "faster page")
        yield f"a minimum of {rules.min_seconds:g} s an item (exclusion after {pages})"


def _answers(question: Question) -> str:
    settings = question.model_dump()
    if options := getattr(question, "options", None):
        names = ", ".join(option.label or option.value for option in options)
        return (
            f"{'Order of' if settings['ask'] == 'ranking' else 'Any of' if question.gives_list else 'One of'}: {names}"
        )
    match settings["ask"]:
        case "likert":
            ends = f" ({', '.join(settings['labels'])})" if settings["labels"] else ""
            return f"A scale from {settings['start']} to {settings['start'] + settings['points'] - 1}{ends}"
        case "slider":
            return f"A slider from {settings['min']:g} to {settings['max']:g}"
        case "pairwise":
            return f"{settings['first']} or {settings['second']}{', or a tie' * bool(settings['tie'])}"
    kinds = {"number": "A number", "text": "Free text", "highlight": "Highlighted passages", "boxes": "Boxes"}
    return kinds.get(settings["ask"], "The item's own options")
