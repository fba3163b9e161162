from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workflows.aggregation.answers import GOLD_COLUMN, Answers, read_answers
from workflows.aggregation.kinds import NAMES, infer_kind, meanings
from workflows.aggregation.params import AggregateParams, misfit
from workflows.aggregation.spellings import respell
from workflows.aggregation.upstream import completed
from workflows.blocks.base import Columns, Context, Log, Ports
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock, free_name
from workflows.errors import BlockError
from workflows.spec import BlockSpec
from workflows.values import Row, Value

if TYPE_CHECKING:
    from workflows.aggregation.estimates import Estimates

OUTPUT = ("item", "label", "confidence", "votes", "tie")
OF_RATINGS = ("standard_error",)
WORKERS = ("worker", "answers", "known_answers", "quality")
DIGITS = 6


@register("aggregate")
class Aggregate(TableBlock):
    """Turn several people's answers into one label for each item."""

    title = "Aggregate"
    category = "Analysis"
    version = 4
    side_ports = ("unsure", "workers", "scores", "model")
    Params = AggregateParams  # type: ignore[assignment]
    params: AggregateParams

    @classmethod
    def complete(cls, block: BlockSpec, blocks: Mapping[str, BlockSpec]) -> BlockSpec:
        return completed(block, blocks)

    def reads(self) -> Mapping[str, Iterable[str]]:
        single = {name: [getattr(self.params, name)] for name in ("item", "worker", "label", "truth")}
        return single | {"sides": self.params.sides, "contestants": self.params.contestants}

    def gives(self, columns: Columns) -> Any:
        """Every column that the labels may have: only the rows tell which are constant within each item."""
        extra = OF_RATINGS if self.params.kind in ("auto", "rating") else ()
        labels = None if columns is None else [*OUTPUT, *extra, *self._carried(columns, extra).values()]
        return Ports(out=labels, unsure=labels)

    def transform(self, context: Context) -> Ports:
        columns = context.columns() or []
        described = list(self._carried(columns))
        conditions, constant = read_answers(context.rows(), self.params, described)
        if varying := [column for column in described if column not in constant]:
            context.log.write(f"Left out, because they vary within an item: {', '.join(varying)}.\n")
        kind = self._kind(conditions, constant, context)
        spelling = _match_truths(conditions.values()) if kind in ("choice", "pairwise") else ""
        extra = OF_RATINGS if kind == "rating" else ()
        carried = {column: name for column, name in self._carried(columns, extra).items() if column in constant}
        notes: dict[str, list[Row]] = {"workers": [], "scores": [], "model": []}

        def label_all() -> Iterator[Row]:
            for condition, answers in conditions.items():
                found = self._estimate(answers, kind) if answers.items else None
                yield from self._labels(answers, found, kind, carried)
                if found:
                    found.note = f"{spelling} {found.note}".strip()
                    context.log.write(f"{condition or 'Method'}: {found.description}. {found.note}".strip() + "\n")
                    shared = {"condition": condition} if any(conditions) else {}
                    for port, rows in self._notes(answers, found, kind, constant, context.log).items():
                        notes[port] += [shared | row for row in rows]

        labels = Value.of_rows(label_all())
        least = self.params.min_confidence
        unsure = Value.of_rows(row for row in labels.rows() if row["tie"] or row["confidence"] < least)
        # A port with no rows is left out, so that a second round of work on the unsure items is skipped.
        sides = {"unsure": unsure} | {port: Value.of_rows(rows) for port, rows in notes.items()}
        return Ports({"out": labels} | {port: table for port, table in sides.items() if table.row_count})

    def _carried(self, columns: Sequence[str], extra: Sequence[str] = ()) -> dict[str, str]:
        """The columns that may describe an item rather than an answer, each with its name in the output."""
        params, own = self.params, {*OUTPUT, *extra}
        left_out = {"worker", "seconds", GOLD_COLUMN, params.worker, params.label, *({"item"} & {params.item})}
        return {
            column: free_name(column, {*own, *columns}, prefix="source_") if column in own else column
            for column in columns
            if column not in left_out
        }

    def _kind(self, conditions: Mapping[str, Answers], constant: list[str], context: Context) -> str:
        kind: str = self.params.kind
        reason = ""
        if kind == "auto":
            kind, reason = infer_kind(conditions.values(), self.params, constant)
        if problem := misfit(kind, self.params.method):
            raise BlockError(problem, param="method")
        if conditions:
            context.log.write(f"The answers are read as {NAMES[kind]}{reason and f', because {reason}'}.\n")
        return kind

    def _estimate(self, answers: Answers, kind: str) -> "Estimates":
        # Imported here, so that listing the block types does not load NumPy.
        from workflows.aggregation.estimates import aggregate

        return aggregate(answers, kind, self.params)

    def _labels(
        self, answers: Answers, found: "Estimates | None", kind: str, carried: Mapping[str, str]
    ) -> Iterator[Row]:
        names = [*OUTPUT[1:], *(OF_RATINGS if kind == "rating" else ())]
        results: dict[str, tuple[Any, ...]] = {}
        if found:
            cells = found.label, found.confidence.round(DIGITS).tolist(), found.votes.voters.tolist(), found.tie
            results = dict(zip(found.votes.items, zip(*cells, *found.of_items.values(), strict=True), strict=True))
        for item, first in answers.first_rows.items():
            row = {"item": item}
            row.update(zip(names, results.get(item) or self._unanswered(answers.truth.get(item), kind), strict=False))
            for column, name in carried.items():
                row[name] = first[column]
            yield row

    def _unanswered(self, truth: str | None, kind: str) -> tuple[Any, ...]:
        if truth is None:
            return None, 0.0, 0, False, None
        return truth if kind in ("choice", "pairwise") else meanings([truth], kind, self.params)[0], 1.0, 0, False, 0

    def _notes(
        self, answers: Answers, found: "Estimates", kind: str, constant: list[str], log: Log
    ) -> dict[str, list[Row]]:
        from workflows.aggregation import scores

        votes, given = found.votes, Counter(answers.workers)
        pairs = zip(answers.items, answers.workers, strict=True) if answers.truth else ()
        known = Counter(worker for item, worker in pairs if item in answers.truth)
        counts = [given[worker] for worker in votes.workers], [known[worker] for worker in votes.workers]
        cells = zip(
            votes.workers, *counts, found.quality.round(DIGITS).tolist(), *found.of_workers.values(), strict=True
        )
        try:
            table = scores.league_table(answers, votes, kind, self.params, constant)
        except scores.TooManyPairs as error:
            table = []
            log.write(f"There are no scores: {error}.\n")
        model = {"kind": kind, "method": self.params.method, "description": found.description}
        sizes = {"items": len(answers.first_rows), "workers": len(given), "answers": given.total()}
        return {
            "workers": [dict(zip([*WORKERS, *found.of_workers], row, strict=True)) for row in cells],
            "scores": table,
            "model": [model | sizes | {"known_answers": known.total(), "note": found.note or None}],
        }


def _match_truths(conditions: Collection[Answers]) -> str:
    """Puts the truths in the labels' spelling, and gives the note on that."""
    truths = {truth for answers in conditions for truth in answers.truth.values()}
    respelt = respell(truths, set().union(*(answers.labels for answers in conditions)))
    for answers in conditions:
        answers.truth = {item: respelt.labels.get(truth, truth) for item, truth in answers.truth.items()}
    return respelt.note
