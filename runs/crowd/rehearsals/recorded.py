"""A `do` block in a bundle: what people answered is taken from the record, and joined to the input as it is now."""

from collections.abc import Collection, Iterator, Mapping

from runs import services
from runs.crowd.jobs import groups
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.params import DoParams
from runs.engine.frozen import load_plan
from runs.models import Run
from workflows.aggregation.answers import GOLD_COLUMN
from workflows.aggregation.upstream import GOLD_PORT
from workflows.blocks.base import Context, Ports
from workflows.errors import BlockError
from workflows.spec import BlockSpec
from workflows.spool import Spool
from workflows.values import Row, Value, as_text


def rebuild(context: Context, answers: Mapping[str, Value]) -> Ports | dict[str, str]:
    if "out" not in answers:
        raise BlockError("The bundle has no answers to it, because the recorded run skipped it.")
    if context.phase == "publish":
        return {}
    blocks = load_plan(Run.objects.get(pk=context.run_id).graph_id).spec.blocks
    params = params_of(context.label, blocks)
    subjects, own = Subjects(context.rows, context.columns() or [], params), set(params.added_columns)
    outputs = Ports(out=Spool().table(_joined(subjects, _only(own, answers["out"]))))
    if gold := answers.get(GOLD_PORT):
        outputs[GOLD_PORT] = Spool().table(_joined_gold(subjects, _only({*own, GOLD_COLUMN}, gold)))
    count = outputs["out"].row_count
    progress = {"done": count, "total": count, "answers_reused": count}
    services.report_progress(run_id=context.run_id, label=context.label, progress=progress)
    context.log.write(f"{count:,} answers are from the bundle. Nobody was asked.\n")
    return outputs


def params_of(label: str, blocks: Mapping[str, BlockSpec]) -> DoParams:
    """Without the platform's, since that need not be installed here."""
    own = DoParams.model_fields.keys() - {"platform"}
    members = {
        name: block.model_copy(update={"params": {key: part for key, part in block.params.items() if key in own}})
        for name, block in groups.members_of(label, blocks).items()
    }
    return groups.with_shared_rules(DoParams.model_validate(members[label].params), members)


def _only(columns: Collection[str], table: Value) -> Iterator[Row]:
    return ({name: cell for name, cell in row.items() if name in columns} for row in table.rows())


def _joined(subjects: Subjects, answers: Iterator[Row]) -> Iterator[Row]:
    """Answers are in the order of their items, so neither is held in memory."""
    remaining, carried = iter(subjects), Row()
    for answer in answers:
        if not carried or carried["item"] != answer.get("item"):
            if (subject := next((each for each in remaining if each.item == answer.get("item")), None)) is None:
                raise _lacks(answer)
            carried = subjects.carried(subject)
        yield carried | answer


def _joined_gold(subjects: Subjects, answers: Iterator[Row]) -> Iterator[Row]:
    gold = {subject.item: subjects.carried(subject) for subject in subjects if subject.gold}
    for answer in answers:
        if (carried := gold.get(as_text(answer.get("item")))) is None:
            raise _lacks(answer)
        yield carried | answer


def _lacks(answer: Row) -> BlockError:
    item = as_text(answer.get("item"))[:100]
    return BlockError(f"The bundle has answers to the item “{item}”, which its input now lacks or has moved.")
