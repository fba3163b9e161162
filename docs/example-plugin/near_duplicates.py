"""An example plug-in. Install this folder with pip, or copy this file to the home's `plugins` folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pydantic import Field

from crowdhub.plugins import (
    COLUMN,
    BlockError,
    BlockType,
    Columns,
    Context,
    Parameters,
    Ports,
    Row,
    as_text,
    merge_columns,
    require_column,
)

ADDED = ["similar_to", "similarity"]


class NearDuplicates(BlockType):
    """Set aside texts that nearly repeat an earlier one, such as pasted answers.

    Similarity is the Jaccard index of two texts' sets of three-word phrases.
    """

    title = "Near duplicates"
    cache_by_default = True

    class Params(Parameters):
        column: str = Field(description="The column of text to compare.", json_schema_extra=COLUMN)
        threshold: float = Field(
            0.6, gt=0, le=1, description="The share of phrases that two texts must have in common."
        )

    def ports(self) -> Sequence[str]:
        return ("distinct", "repeats")

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        columns = merge_columns(inputs.values())
        require_column(self.params.column, columns, param="column")
        if taken := [name for name in ADDED if name in (columns or ())]:
            raise BlockError(f"Its input already has a column “{taken[0]}”. Rename it with a select block.")
        return Ports(distinct=columns, repeats=columns and [*columns, *ADDED])

    def run(self, context: Context) -> Ports:
        self.check({"rows": context.columns()})
        distinct: list[Row] = []
        repeats: list[Row] = []
        sizes: list[int] = []
        holders: dict[tuple[str, ...], list[int]] = defaultdict(list)  # so that only overlapping texts are compared
        for row in context.rows():
            phrases = _phrases(as_text(row.get(self.params.column)))
            shared = Counter(earlier for phrase in phrases for earlier in holders[phrase])
            scores = {earlier: count / (len(phrases) + sizes[earlier] - count) for earlier, count in shared.items()}
            best = max(sorted(scores), key=scores.__getitem__, default=None)
            if best is not None and scores[best] >= self.params.threshold:
                repeats.append(row | {"similar_to": distinct[best][self.params.column], "similarity": scores[best]})
                continue
            for phrase in phrases:
                holders[phrase].append(len(distinct))
            distinct.append(row)
            sizes.append(len(phrases))
        print(f"{len(repeats)} of {len(repeats) + len(distinct)} texts repeat an earlier one.")
        return Ports(distinct=distinct, repeats=repeats)


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Empty for a text of under three words: many people write “no comment” without copying it."""
    words = re.findall(r"\w+", text.casefold())
    return set(zip(words, words[1:], words[2:], strict=False))
