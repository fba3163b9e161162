"""What a bundle tells of one run. The run that replays it keeps this as its recording."""

from functools import lru_cache
from typing import Any

from django.utils import timezone
from pydantic import Field

from runs.engine.states import Bound
from runs.models import Run, Source
from runs.outputs import load_value
from workflows.blocks.base import Parameters


class Record(Parameters):
    """One block, as it was. Values are named by their hashes."""

    outputs: dict[str, str | None] = Field(default_factory=dict)  # empty where it was skipped
    products: Bound = Field(default_factory=dict)
    rounds: list[str] = Field(default_factory=list)  # each one's script
    skipped_by_person: bool = False
    has_withheld: bool = False  # some of its parameters were left out


class Script(Parameters):
    workflow_id: int
    version_id: int | None
    graph: str
    items: str
    source: str
    seed: int
    blocks: dict[str, Record]
    about: dict[str, Any] = Field(default_factory=dict)  # for people: where it came from, and what was left out

    def new_run(self, script_hash: str, **fields: object) -> Run:
        """Not saved yet."""
        given = {"items_id": self.items, **fields}
        return Run(
            workflow_id=self.workflow_id,
            version_id=self.version_id,
            graph_id=self.graph,
            source=Source.BUNDLE,
            seed=self.seed,
            started_at=timezone.now(),
            recording_id=script_hash,
            **given,
        )


@lru_cache(maxsize=32)
def load_script(script_hash: str) -> Script:
    return Script.model_validate(load_value(script_hash).data())


def script_of(run: Run) -> Script:
    assert run.source == Source.BUNDLE and run.recording_id
    return load_script(run.recording_id)
