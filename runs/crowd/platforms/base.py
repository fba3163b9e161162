"""What a platform is: a source of workers for `do`. A rehearsal calls only `design`, `votes` and `check`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from workflows.blocks.base import Columns, Context, Parameters, Wait
from workflows.errors import BlockError

if TYPE_CHECKING:
    from runs.crowd.jobs.subjects import Subjects
    from runs.crowd.models import Order, Posting, Study
    from runs.crowd.params import DoParams
    from runs.money.quotes import Price

# How a visit ended. `full` and `closed` are for people who were given no work.
Outcome = Literal["completed", "screened_out", "no_consent", "full", "closed"]


@dataclass(frozen=True)
class Hire:
    """One block of one live run, as its platform sees it."""

    order: "Order"  # has `run`, `label`, `job`, `missing` and `total`
    posting: "Posting"
    context: Context | None = None  # these two are there while the block runs, and so not in `stop`
    subjects: "Subjects | None" = None

    @property
    def project_id(self) -> int:
        return self.order.run.project_id

    @property
    def link(self) -> str:
        """The study's whole address, without a query."""
        return self.order.job.study.public_link

    @property
    def notes(self) -> Mapping[str, Any]:
        return self.posting.notes

    def remember(self, **notes: Any) -> None:
        """Committed at once. Note what you are about to do, and after a crash look before you do it again."""
        self.posting.notes = self.posting.notes | notes
        self.posting.save(update_fields=["notes"])


@dataclass(frozen=True)
class Person:
    """Somebody as the platform knows them. None of this reaches an output."""

    id: str
    details: Mapping[str, str] = field(default_factory=dict)  # such as the id of this visit
    condition: str = ""  # the id of the block that they were recruited for, where the platform chose it


@dataclass(frozen=True)
class Ending:
    """What the last page adds."""

    redirect: str = ""
    code: str = ""
    text: str = ""  # or a key of the pages' words
    at_once: bool = False  # follow the redirect unasked, where the page has nothing else to read or do


class TurnedAway(Exception):
    """An arrival is not let in. `notice` is a key of the pages' words."""

    def __init__(self, notice: str = "bad_link") -> None:
        super().__init__(notice)
        self.notice = notice


class TryLater(Exception):
    """From `settle`: it certainly did not happen, and may work in a while."""


class Declined(Exception):
    """From `settle`: it certainly did not happen, and a person has to look."""


class Platform:
    """Subclass this, declare `Params`, and override what applies. Its docstring's first line is shown in the editor.

    Only `has_work_for` and `ending` are called inside a transaction, so any other method may use the network.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    do_not_call_in_templates = True  # pages read `title` from the class
    asks_people: ClassVar[bool] = True  # False: the study's link leads nowhere, and `follow` brings the answers
    same_across_group: ClassVar[bool] = True  # the conditions of an experimental group must agree in `Params`
    ids_span_studies: ClassVar[bool] = True  # False: one id in two studies need not be one person
    pays_by_person: ClassVar[bool] = False  # True: one reward is for a whole share, so nobody can stop part-way
    tabs: ClassVar[tuple[tuple[str, str, str], ...]] = ()  # its own pages of a live study: path, title and icon

    class Params(Parameters):
        """Written in a `do` block beside its own."""

    def __init__(self, block: "DoParams", params: Any) -> None:
        self.block, self.params = block, params

    @classmethod
    def summary(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]

    def design(self) -> Mapping[str, Any]:
        """Whatever in `params` could change an answer. Stored answers are reused only while it stays the same."""
        return {}

    @classmethod
    def answered_by(cls) -> str:
        return "person" if cls.asks_people else "model"

    @property
    def is_whole_share(self) -> bool:
        """Whether people have to do all their share to complete."""
        return self.pays_by_person

    def votes(self, wanted: int) -> int:
        """How many independent answers it gives for each item, where the block wants so many."""
        return wanted

    def check(self, columns: Columns) -> None:
        """Whenever the workflow is validated: raise BlockError for what is sure to fail."""
        if not self.ids_span_studies and self.block.study.keep_out in ("workflow", "project"):
            message = "This platform's ids hold in one study only, so `keep_out` cannot work. Exclude people there."
            raise BlockError(message, param="study")

    def check_live(self, project_id: int) -> None:
        """Before a live run starts: raise BlockError for what the project lacks, such as a connection."""

    def price(self, project_id: int, *, answers: int, subjects: "Subjects | None") -> "Price | None":
        """Of so many answers, with fees. None where CrowdHub spends nothing. `subjects` is None if not known yet."""
        return None

    def publish(self, hire: Hire) -> Wait | None:
        """Answers are missing, so recruit. Called again after a Wait, a crash or a `stop`, so add nothing twice."""
        return None

    def follow(self, hire: Hire) -> Wait | None:
        """do-wait's turn, while answers are missing. None ends the block with the answers that there are."""
        return Wait(reason="Waits for people to answer through its link.", for_person=True)

    def stop(self, hire: Hire) -> None:
        """The order is full, closed, suspended or cancelled. Called in the background until it does not raise."""

    def entry_link(self, link: str) -> str:
        """What to give the recruiter. Empty where nobody has to copy a link."""
        return link

    def identify(self, query: Mapping[str, str]) -> Person | None:
        """Who the link says this is, on every request. None leaves it to a cookie. May raise TurnedAway."""
        return None

    def verify(self, study: "Study", person: Person) -> Person:
        """Ask the platform, and raise TurnedAway if it disagrees. Not asked again once they have begun."""
        return person

    def has_work_for(self, study: "Study", person: Person) -> bool:
        """False ends their visit, as when they have done all that they are paid for. Asked before each screen."""
        return True

    def ending(self, study: "Study", person: Person, outcome: Outcome) -> Ending:
        """Called whenever a last page is drawn, inside a transaction."""
        return Ending()

    def settle(self, study: "Study", person: Person) -> None:
        """Credit somebody who has completed. Called once, in the background.

        Raise TryLater or Declined. After any other error, or a crash, a person decides whether it happened.
        """

    @classmethod
    def warnings(cls, study: "Study") -> list[str]:
        """For the top of a live study's page, from the database alone."""
        return []

    @classmethod
    def has_work(cls) -> bool:
        """Whether `tend` is due. Asked every second, so one quick query at most."""
        return False

    @classmethod
    def tend(cls) -> None:
        """One round of what goes on whatever becomes of runs, such as paying. Several machines may be at it."""

    @classmethod
    def reconcile(cls) -> list[str]:
        """While effects are held: bring our records in line with the platform's, changing nothing there.

        Gives a sentence for each thing that a person should know.
        """
        return []

    @classmethod
    def overrides(cls, method: str) -> bool:
        return inspect.getattr_static(cls, method) is not inspect.getattr_static(Platform, method)
