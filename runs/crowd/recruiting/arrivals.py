"""People whom a platform sent: from the link's query to a pseudonym, and from the last page back to the platform."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

from django.utils.crypto import salted_hmac

from runs import clock
from runs.connections.errors import Unanswered
from runs.crowd.models import Recruit
from runs.crowd.participation.journey import Journey, Screen
from runs.crowd.participation.studies import Setup
from runs.crowd.platforms.base import Ending, Outcome, Person, TurnedAway
from workflows.errors import BlockError

logger = logging.getLogger(__name__)

OUTCOMES: dict[str, Outcome] = {
    "thanks": "completed",
    "not_eligible": "screened_out",
    "returning": "screened_out",
    "declined": "no_consent",
    "full": "full",
    "closed": "closed",
}


@dataclass(frozen=True)
class Arrival:
    person: Person
    pseudonym: str
    is_stored: bool


def arrive(setup: Setup, query: Mapping[str, str]) -> Arrival | None:
    """Outside any transaction, since the platform may be asked. Stores nothing. May raise TurnedAway."""
    try:
        if (person := setup.platform.identify(query)) is None:
            return None
        known = Recruit.objects.filter(external_id=person.id, study__platform=setup.study.platform)
        if setup.platform.ids_span_studies:
            known, scope = known.filter(participant__project_id=setup.project_id), ""
        else:
            known, scope = known.filter(study=setup.study), setup.study.token
        name = ""
        for recruit in known.select_related("participant"):
            name = recruit.participant.name  # which outlives a change of the secret key
            if recruit.study_id == setup.study.pk and recruit.details == person.details:
                return Arrival(recruit.person, name, is_stored=True)
        person = setup.platform.verify(setup.study, person)
    except (Unanswered, BlockError) as error:
        logger.warning("An arrival at study %s could not be checked: %s", setup.study.pk, error)
        raise TurnedAway("not_now") from None
    # Keyed, because platforms' ids are few enough to try them all.
    whole = f"{setup.project_id} {setup.study.platform} {scope} {person.id}"
    return Arrival(person, name or "r" + salted_hmac("recruit", whole, algorithm="sha256").hexdigest()[:15], False)


def see_off(journey: Journey, arrival: Arrival, screen: Screen) -> Ending:
    """Inside the visit's transaction. Their id is kept only once they have begun."""
    setup, outcome = journey.setup, OUTCOMES.get(screen.name)
    if screen.name == "not_now" and setup.platform.pays_by_person:  # their place would run out while they waited
        outcome = "full"
    if journey.person and (outcome or not arrival.is_stored):
        person = arrival.person
        recruit, _ = Recruit.objects.update_or_create(
            study_id=setup.study.pk,
            participant_id=journey.person.participant_id,
            defaults={"external_id": person.id, "details": dict(person.details), "condition": person.condition},
        )
        if outcome and recruit.outcome not in (outcome, "completed"):
            recruit.outcome, recruit.ended_at = outcome, clock.now()
            if outcome == "completed" and recruit.credit == Recruit.Credit.NONE and setup.platform.overrides("settle"):
                recruit.credit, recruit.due_at = Recruit.Credit.DUE, clock.now()
            recruit.save()
    if not outcome:
        return Ending()
    try:
        ending = setup.platform.ending(setup.study, arrival.person, outcome)
    except BlockError as error:  # which must not undo the answers that came with this visit
        logger.error("%s", error)
        return Ending()
    at_once = ending.at_once and not (ending.code or screen.may_return or setup.rules.debrief)
    return replace(ending, text=setup.words.get(ending.text, ending.text), at_once=at_once)
