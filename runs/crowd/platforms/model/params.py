"""What `platform: model` adds to a `do` block, and who its voters are."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from runs.connections.lookup import picker
from runs.crowd.task.base import ADVANCED, as_list
from workflows.blocks.base import Parameters


@dataclass(frozen=True, slots=True)
class Voter:
    model: str
    seed: int
    name: str  # the output's `worker`


class ModelParams(Parameters):
    connection: str = Field("", description="The server.", json_schema_extra=picker("openai"))
    model: Annotated[list[Annotated[str, Field(pattern=r"^\S(.{0,148}\S)?$")]], BeforeValidator(as_list)] = Field(
        min_length=1, max_length=20, description="As the server names it. Several are several voters."
    )
    temperature: float = Field(
        0, ge=0, le=2, description="At 0 each model is asked once. Above it, each sample is a vote of its own."
    )
    max_tokens: int = Field(1024, ge=1, le=200_000, description="The longest reply, with any reasoning.")
    concurrency: int = Field(8, ge=1, le=256, description="Requests in flight at once.")
    seed: int = Field(0, ge=0, le=10**9, description="Of the first sample.", json_schema_extra=ADVANCED)
    reasoning_effort: str = Field(
        "", max_length=20, description="Such as low, for a model that takes it.", json_schema_extra=ADVANCED
    )
    tries: int = Field(3, ge=1, le=10, description="For a usable reply.", json_schema_extra=ADVANCED)
    reply_seconds: float = Field(300, gt=0, le=3600, description="The wait for a reply.", json_schema_extra=ADVANCED)
    busy_minutes: float = Field(
        5,
        gt=0,
        le=1440,
        description="The block fails when the server does no work for so long.",
        json_schema_extra=ADVANCED,
    )

    @field_validator("model")
    @classmethod
    def _are_distinct(cls, models: list[str]) -> list[str]:
        if len(set(models)) < len(models):
            raise ValueError("A model is named twice. Remove one, or raise `temperature` to take several samples")
        return models

    def votes(self, wanted: int) -> int:
        """Every model has the same weight. At temperature 0 a repeat would be a copy, and no further vote."""
        return len(self.model) * (-(-wanted // len(self.model)) if self.temperature else 1)

    def voters(self, votes: int) -> list[Voter]:
        """More votes only add to the end, so stored answers stay usable."""
        return [
            Voter(model, seed, f"{model} seed {seed}" if self.temperature else model)
            for seed in range(self.seed, self.seed + self.votes(votes) // len(self.model))
            for model in self.model
        ][:votes]
