from typing import Literal, Self

from pydantic import Field, model_validator

from workflows.blocks.base import Context, Parameters
from workflows.blocks.fields import Seed
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock, count_rows, shuffled
from workflows.values import Value


@register("sample")
class Sample(TableBlock):
    """Keep a random sample of the rows."""

    title = "Sample"

    class Params(Parameters):
        size: float = Field(100, gt=0, title="Size", description="How much to keep. A smaller table is kept whole.")
        unit: Literal["rows", "percent"] = Field("rows", title="Unit", description="What the size counts.")
        seed: Seed = 0

        @model_validator(mode="after")
        def _size_suits_unit(self) -> Self:
            if self.unit == "rows" and self.size % 1:
                raise ValueError("The size must be a whole number of rows. For a share, set the unit to percent.")
            if self.unit == "percent" and self.size > 100:
                raise ValueError("The size cannot be over 100 percent. Lower it, or set the unit to rows.")
            return self

    params: Params

    def transform(self, context: Context) -> Value:
        count, size = count_rows(context), self.params.size
        wanted = int(size) if self.params.unit == "rows" else max(1, int(count * size / 100 + 0.5))
        if wanted > count:
            context.log.write(f"The input has only {count:,} rows, so all are kept.\n")
        # A larger sample holds the smaller one, so answers bought for a pilot are used again.
        chosen = set(shuffled(count, seed=f"sample {self.params.seed}")[:wanted])
        return Value.of_rows(row for number, row in enumerate(context.rows()) if number in chosen)
