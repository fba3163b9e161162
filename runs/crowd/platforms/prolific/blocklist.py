"""Keeping people from taking a place that we would turn them away from. Arrivals are checked again all the same."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from runs.crowd.models import Enrolment, Order, Participation, Recruit
from runs.crowd.platforms.prolific.client import Client
from runs.crowd.platforms.prolific.models import Listing
from workflows.values import batches


def keep_up(listing: Listing, client: Client, orders: Sequence[Order]) -> None:
    """Filters freeze at publishing but a group stays live, so a study gets one if anybody may have to be kept out."""
    scope, barred = listing.study.rules.get("keep_out", "nobody"), _barred(listing, orders)
    if not listing.group_id:
        if listing.remote_id or (scope == "nobody" and not barred and listing.number == 1):
            return
        name = f"{listing.key} kept out"
        found = next((group["id"] for group in client.groups(listing.workspace) if group["name"] == name), None)
        listing.group_id = found or client.create_group(listing.workspace, name)
        listing.save(update_fields=["group_id"])
    for newcomers in batches(sorted(barred.keys() - set(listing.barred)), 500):
        client.add_to_group(listing.group_id, [barred[number] for number in newcomers])
        listing.barred += newcomers
        listing.save(update_fields=["barred"])


def _barred(listing: Listing, orders: Sequence[Order]) -> dict[int, str]:
    """Their ids on Prolific, by participant."""
    study, project_id = listing.study, listing.study.workflow.project_id
    seen = Enrolment.objects.filter(has_seen_items=True, participant__project=project_id)
    seen = {
        "nobody": seen.none(),
        "earlier_runs": seen.filter(job__study=study),
        "workflow": seen.filter(job__workflow=study.workflow_id),
        "project": seen,
    }[study.rules.get("keep_out", "nobody")]
    seen = seen.exclude(job__study=study, run_number__in=[order.run_id for order in orders])
    reasons = Q(participant__in=seen.values("participant")) | Q(participant__is_blocked=True)
    recruits = Recruit.objects.filter(study__platform="prolific", participant__project=project_id)
    barred = dict(recruits.filter(reasons).values_list("participant", "external_id"))
    spent = _with_nothing_left(listing, orders)
    in_study = recruits.filter(study=study).values_list("participant", "external_id")
    barred |= {number: id for number, id in in_study if number in spent}
    # Prolific gives nobody two places in one study, and those who are in this one are let finish.
    for number in listing.submissions.values_list("participant", flat=True):
        barred.pop(number, None)
    return barred


def _with_nothing_left(listing: Listing, orders: Sequence[Order]) -> set[int]:
    """People from earlier listings who are out of the study, or have met all that is open in their conditions."""
    met, out = defaultdict(set), set()
    for each in Enrolment.objects.filter(job__study=listing.study_id):
        if each.has_seen_items:
            met[each.participant_id].add(each.job_id)
        if each.excluded_for or each.stage == Enrolment.Stage.FAILED_TEST:
            out.add(each.participant_id)
    for person in Participation.objects.filter(study=listing.study_id):
        open_to_them = {order.job_id for order in orders if order.job.block_uid in person.conditions.split()}
        is_turned_away = person.status in (Participation.Status.SCREENED_OUT, Participation.Status.OVER_QUOTA)
        if is_turned_away or person.has_stopped or open_to_them <= met[person.participant_id]:
            out.add(person.participant_id)
    return out
