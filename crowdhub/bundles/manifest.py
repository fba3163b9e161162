"""`manifest.json`, which describes every other member of a bundle."""

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from runs.services import MAX_SEED

FORMAT = "crowdhub-bundle"
VERSION = 1  # raise it when a reader of the last version would replay a new bundle wrongly
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"

MemberName = Annotated[str, StringConstraints(pattern=r"^(data|media)/[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")]
Text = Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Part(BaseModel):
    model_config = ConfigDict(extra="ignore", defer_build=True)  # a later release may add what this one can do without


class Member(Part):
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    size: Count
    rows: Count | None = None  # where it is a table


class RecordedBlock(Part):
    state: Literal["finished", "skipped", "skipped_by_person"]
    outputs: dict[Text, MemberName | None] = Field(default_factory=dict)  # by port, in order
    products: dict[Text, dict[Text, MemberName | None]] = Field(default_factory=dict)  # from other workflows
    rounds: list[int] = Field(default_factory=list)  # places in `runs`
    counters: dict[Text, Count] = Field(default_factory=dict)


class RecordedRun(Part):
    graph: dict[str, Any]
    items: MemberName
    blocks: dict[str, RecordedBlock]


class Manifest(Part):
    format: str = FORMAT
    version: int = VERSION
    made_at: dt.datetime
    software: dict[Text, Text] = Field(max_length=100)
    block_versions: dict[Text, Text] = Field(max_length=1000)
    source: Literal["live", "simulated", "replayed"]
    seed: int = Field(gt=-MAX_SEED, lt=MAX_SEED)
    date: dt.date
    notes: list[Text] = Field(default_factory=list, max_length=100)
    workflows: list[dict[str, Any]]  # as they were written
    runs: list[RecordedRun] = Field(min_length=1)  # the run itself, then the rounds of sub-workflows
    media: dict[Text, MemberName] = Field(default_factory=dict)
    files: dict[MemberName, Member]
