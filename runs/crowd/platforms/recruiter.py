"""Recruiters that put an id in the link and take people back by a redirect. They do the paying."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, model_validator

from runs.crowd.platforms.base import Ending, Outcome, Person, Platform, TurnedAway
from runs.crowd.platforms.registry import register_platform
from workflows.blocks.base import Parameters

# No placeholder that a recruiter has failed to fill in, such as %CODE%, [id] or ${e://id}, looks like this.
ID = re.compile(r"[A-Za-z0-9_+/=.:@|~-]{1,200}")
NO_ID = ("null", "none", "undefined")
SLOT = re.compile(r"\{([\w.-]+)\}")


def read_id(query: Mapping[str, str], name: str) -> str:
    """Raises TurnedAway where it is missing, or is not an id."""
    given = query.get(name, "").strip()
    if not ID.fullmatch(given) or given.lower() in (*NO_ID, name.lower()):
        raise TurnedAway
    return given


def _check_address(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^\s/?#{}\\]+([/?#]\S*)?", url):
        raise ValueError("Give a whole address that starts with https://, without spaces")
    return url


Address = Annotated[str, Field(max_length=2000), AfterValidator(_check_address)]
QueryName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.-]{0,49}$")]


class Redirects(Parameters):
    completed_url: Address = Field("", title="Address after completing", description="Where people go at the end.")
    screened_out_url: Address = Field("", title="Address if screened out")
    no_consent_url: Address = Field("", title="Address without consent")
    full_url: Address = Field("", title="Address if full or closed")

    def addresses(self) -> dict[Outcome, str]:
        return {
            "completed": self.completed_url,
            "screened_out": self.screened_out_url,
            "no_consent": self.no_consent_url,
            "full": self.full_url,
            "closed": self.full_url,
        }


class Redirecting(Platform):
    params: Any

    @property
    def is_whole_share(self) -> bool:
        """The recruiter pays everybody who completes the same."""
        return self.block.max_per_participant is not None

    def person_in(self, query: Mapping[str, str], id_name: str, others: list[str]) -> Person:
        details = {name: query[name] for name in others if ID.fullmatch(query.get(name, ""))}
        return Person(read_id(query, id_name), details)

    def ending(self, study: Any, person: Person, outcome: Outcome) -> Ending:
        """Nobody but those who have completed ever sees that address or code."""
        values = {**person.details, "id": person.id}
        address = SLOT.sub(lambda slot: quote(values.get(slot[1], ""), safe=""), self.params.addresses()[outcome])
        if outcome == "completed":
            return Ending(address, code=self.block.study.completion_code, at_once=True)
        return Ending(address, text="" if address else "give_back")


@register_platform
class Recruiter(Redirecting):
    """Any panel or pool that adds an id to the link. In the addresses, `{id}` stands for it."""

    name = "recruiter"
    title = "Another recruiter"
    ids_span_studies = False

    class Params(Redirects):
        id_parameter: QueryName = Field("id", description="The name under which the link carries the person's id.")
        id_placeholder: str = Field(
            "",
            pattern=r"^[^\s&#]{0,100}$",
            description="What the recruiter replaces with the id, such as `[ID]`. Empty if it adds the id itself.",
        )
        keep_parameters: list[QueryName] = Field(
            default_factory=list, max_length=10, description="Others of the link's, to store and to use in addresses."
        )

        @model_validator(mode="after")
        def _slots_can_be_filled(self) -> Self:
            for slot in SLOT.findall(" ".join(self.addresses().values())):
                if slot not in ("id", *self.keep_parameters):
                    raise ValueError(f"An address has {{{slot}}}. Write {{id}}, or add it to `keep_parameters`")
            return self

    def entry_link(self, link: str) -> str:
        placeholder = self.params.id_placeholder
        return f"{link}?{self.params.id_parameter}={placeholder}" if placeholder else link

    def identify(self, query: Mapping[str, str]) -> Person:
        person = self.person_in(query, self.params.id_parameter, self.params.keep_parameters)
        if person.id == self.params.id_placeholder:
            raise TurnedAway
        return person
