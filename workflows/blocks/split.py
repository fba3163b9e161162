from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import chain

from pydantic import Field, field_validator

from workflows.blocks.base import Context, Parameters, Ports
from workflows.blocks.cells import Key, key_of
from workflows.blocks.fields import ColumnList, PortName, Seed, require_distinct
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock, count_rows, deal, shuffled


class Part(Parameters):
    port: PortName = Field(title="Port", description="The part's name.")
    share: float = Field(1, gt=0, title="Share", description="Its size relative to the others: 80 and 20, or 4 and 1.")


@register("split")
class Split(TableBlock):
    """Divide the rows at random into parts of given sizes."""

    title = "Split"

    class Params(Parameters):
        parts: list[Part] = Field(
            [{"port": "a", "share": 50}, {"port": "b", "share": 50}],
            validate_default=True,
            min_length=2,
            title="Parts",
            description="Each row goes to exactly one.",
        )
        stratify: ColumnList = Field(
            [], title="Stratify by", description="Give every part the same mix of these columns' values."
        )
        seed: Seed = 0

        @field_validator("parts")
        @classmethod
        def _distinct_ports(cls, parts: list[Part]) -> list[Part]:
            require_distinct((part.port for part in parts), what="parts")
            return parts

    params: Params

    def ports(self) -> Sequence[str]:
        return [part.port for part in self.params.parts]

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"stratify": self.params.stratify}

    def transform(self, context: Context) -> Ports:
        count, ports = count_rows(context), self.ports()
        order = shuffled(count, seed=f"split {self.params.seed}")
        if self.params.stratify:
            order = self._by_stratum(order, context)
        sizes = apportion(count, [part.share for part in self.params.parts])
        destinations = [""] * count
        for number, part in zip(order, interleave(sizes), strict=True):
            destinations[number] = ports[part]
        return Ports(deal(zip(destinations, context.rows(), strict=True), ports))

    def _by_stratum(self, order: list[int], context: Context) -> list[int]:
        keys = list(map(key_of(self.params.stratify), context.rows()))
        strata: defaultdict[Key, list[int]] = defaultdict(list)
        for number in order:
            strata[keys[number]].append(number)
        return list(chain.from_iterable(strata.values()))


def apportion(count: int, shares: Sequence[float]) -> list[int]:
    """Whole sizes that add up to `count`: the rows left after rounding down go to the largest remainders."""
    exact = [Fraction(str(share)) for share in shares]
    total = sum(exact)
    quotas = [count * share / total for share in exact]
    sizes = [int(quota) for quota in quotas]
    for part in sorted(range(len(sizes)), key=lambda part: sizes[part] - quotas[part])[: count - sum(sizes)]:
        sizes[part] += 1
    return sizes


def interleave(sizes: Sequence[int]) -> list[int]:
    """Each part's number as often as its size, spread evenly, so that any stretch holds the parts in proportion."""
    parts = [part for part, size in enumerate(sizes) for _ in range(size)]
    places = ((turn + 0.5) / size for size in sizes for turn in range(size))
    return sorted(parts, key=lambda _: next(places))
