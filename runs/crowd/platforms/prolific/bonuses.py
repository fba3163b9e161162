"""Bonuses. Prolific pays again each time that it is asked, and cannot say what became of a request.

So the attempt is committed first, a bonus counts as paid only once it shows on its submission, and nothing but a
person's decision sends one a second time.
"""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet

from runs import clock
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Answer, Enrolment, Job, Unit
from runs.crowd.platforms.prolific import books
from runs.crowd.platforms.prolific.client import Client, ProlificError
from runs.crowd.platforms.prolific.models import Bonus, ItemBonus, Listing, Purchase, Submission
from runs.crowd.platforms.prolific.terms import minor
from runs.money.amounts import read_amount
from runs.money.ledger import Kind, OverBudget
from runs.sql import update
from workflows import audit
from workflows.errors import BlockError, Refusal
from workflows.values import as_text, batches

Reason, State = Bonus.Reason, Bonus.State
PER_BATCH = 200
MOVING_SECONDS = 1800  # that a payment is given to show on its submission
WATCHED = (State.SENDING, State.SENT, State.DOUBTFUL)
UNSETTLED = (State.DUE, *WATCHED)
WORK = (Answer.Status.COUNTED, Answer.Status.SPARE, Answer.Status.EXCLUDED, Answer.Status.GOLD)


def of(listing: Listing) -> QuerySet[Bonus]:
    return Bonus.objects.filter(submission__listing=listing).select_related("submission").order_by("pk")


def note_column(job: Job, subjects: Subjects, column: str, currency: str) -> None:
    """`currency` is the one that the terms name, if any."""
    for batch in batches((subject for subject in subjects if not subject.gold), 500):
        units = dict(Unit.objects.filter(job=job, key__in=[each.key for each in batch]).values_list("key", "pk"))
        rows = []
        for subject in batch:
            cell = as_text(subject.row.get(column))
            if (amount := _amount_in(cell)) is None:
                message = (
                    f"Item {subject.item} has “{cell[:40]}” in “{column}”. Give an amount such as 0.05, or nothing."
                )
                raise BlockError(message, param="bonus")
            if (written := _currency_in(cell)) not in ("", currency):
                message = (
                    f"Item {subject.item} has its bonus in {written}, and nothing is converted. Write `reward` and "
                    f"“{column}” in the Prolific workspace's currency."
                )
                raise BlockError(message, param="bonus")
            rows.append(ItemBonus(unit_id=units[subject.key], amount=amount))
        ItemBonus.objects.bulk_create(rows, update_conflicts=True, unique_fields=["unit"], update_fields=["amount"])


def answers_of(row: Submission) -> list[Answer]:
    theirs = Answer.objects.filter(participant=row.participant_id or 0, job__study=row.listing.study_id)
    start = row.answers_before or 0
    return list(theirs.filter(status__in=WORK).order_by("pk")[start : start + row.answers])


def earned(listing: Listing, row: Submission) -> int:
    """By the rule. Work that was left out earns none."""
    rule = listing.terms.bonus
    if not (most := rule.most(listing.share)) or not (answers := answers_of(row)):
        return 0
    if Enrolment.objects.filter(participant=row.participant_id, job__study=listing.study_id).exclude(excluded_for=""):
        return 0
    marks = [bool(answer.is_right) for answer in answers if answer.status == Answer.Status.GOLD]
    if marks and sum(marks) / len(marks) < rule.min_accuracy:
        return 0
    answers = [answer for answer in answers if answer.status in (Answer.Status.COUNTED, Answer.Status.SPARE)]
    from_column = Decimal(0)
    for batch in batches(answers if rule.column else (), 500):
        by_item = dict(
            ItemBonus.objects.filter(unit__in=[each.unit_id for each in batch]).values_list("unit", "amount")
        )
        for answer in batch:
            is_asked = rule.column in answer.responses
            given = _amount_in(as_text(answer.responses[rule.column])) if is_asked else by_item.get(answer.unit_id)
            from_column += given or 0
    by_rule = minor(rule.amount) + minor(rule.per_item) * len(answers)
    return min(by_rule + int((from_column * 100).to_integral_value("ROUND_CEILING")), most)


def grant_by_rule(listing: Listing, row: Submission) -> None:
    """Its place's reservation covers it."""
    was_made_up = row.bonuses.filter(reason=Reason.MAKE_UP).exclude(state=State.DROPPED)
    if was_made_up.filter(state=State.DUE).update(state=State.DROPPED) or not was_made_up:
        _grant(row, Reason.RULE, amount := earned(listing, row), cost=listing.with_fees(amount))


def grant_for_screening(listing: Listing, row: Submission) -> None:
    _grant(row, Reason.SCREENED_OUT, minor(listing.terms.screen_out_pay))


def watch(listing: Listing, client: Client) -> None:
    """Looks for those that are on their way. Changes nothing on Prolific."""
    # Rounds take turns, so whoever was sending these has gone.
    of(listing).filter(state=State.SENDING).update(state=State.DOUBTFUL, error="The server stopped while sending it.")
    look_at(listing, client, {bonus.submission for bonus in of(listing).filter(state__in=WATCHED)})
    late = of(listing).filter(state=State.SENT, sent_at__lt=clock.now() - MOVING_SECONDS)
    late.update(state=State.DOUBTFUL, error="Prolific accepted it, but it has not shown on the submission.")


def look_at(listing: Listing, client: Client, rows: Iterable[Submission]) -> None:
    """Books each payment that Prolific shows and we do not: as ours if we have one of that amount."""
    for row in rows:
        shown = Counter(client.submission(row.remote_id).bonuses)
        if not (news := shown - Counter(row.bonuses.filter(state=State.PAID).values_list("amount", flat=True))):
            continue
        with transaction.atomic():
            for amount in news.elements():
                bonus = row.bonuses.filter(amount=amount).exclude(state=State.PAID).order_by("-sent_at").first()
                bonus = bonus or row.bonuses.create(reason=Reason.OUTSIDE, amount=amount)
                update(bonus, state=State.PAID.value, error="", cost=bonus.cost or listing.with_fees(amount))
                books.book_pay(
                    listing, row, Kind.BONUS, amount, key=f"bonus {bonus.pk}", note=Reason(bonus.reason).label
                )


def pay_due(listing: Listing, client: Client) -> None:
    # One that was sent, dropped and then chosen again may still be on its way.
    due = of(listing).filter(state=State.DUE, sent_at__lt=clock.now() - MOVING_SECONDS)
    # It may have been paid on Prolific's site, or have arrived since a person chose to send it again.
    looked_at = {bonus.submission for bonus in due[:PER_BATCH]}
    look_at(listing, client, looked_at)
    one_each = {bonus.submission_id: bonus for bonus in due[:PER_BATCH] if bonus.submission in looked_at}
    if not (batch := [each for each in one_each.values() if _reserve(listing, each, listing.with_fees(each.amount))]):
        return
    these, total = due.filter(pk__in=[bonus.pk for bonus in batch]), sum(bonus.amount for bonus in batch)
    try:
        amounts = {bonus.submission.remote_id: bonus.amount for bonus in batch}
        batch_id, read_as, cost = client.set_up_bonuses(listing.remote_id, amounts)
    except ProlificError as error:
        if error.status != 400:
            raise
        these.update(state=State.DOUBTFUL, error=f"It was not sent. {error}")
        return
    if read_as != total:
        said = f"It was not sent: Prolific read {listing.money(total)} in bonuses as {listing.money(read_as)}."
        these.update(state=State.DOUBTFUL, error=said)
    elif client.balance(listing.workspace)[0] < cost:
        these.update(error="The Prolific workspace has too little available. Add funds on Prolific's site.")
    elif _reserve(listing, batch[0], batch[0].cost + cost - sum(bonus.cost for bonus in batch)):
        _send(listing, client, batch_id, [bonus.pk for bonus in batch], total)


def _send(listing: Listing, client: Client, batch_id: str, ids: list[int], total: int) -> None:
    these = Bonus.objects.filter(pk__in=ids)
    with transaction.atomic():
        if these.filter(state=State.DUE).count() < len(ids):  # a person has dropped one meanwhile
            return
        these.update(state=State.SENDING, sent_at=clock.now(), error="")
    sending = these.filter(state=State.SENDING)
    try:
        client.pay_bonuses(batch_id)
    except ProlificError as error:
        if not error.was_sent:
            sending.update(state=State.DUE, sent_at=0)
            raise
        sending.update(state=State.DOUBTFUL, error=str(error), **({"sent_at": 0} if error.is_refusal else {}))
        return
    with transaction.atomic():
        sending.update(state=State.SENT)
        what = f"Sent {listing.money(total)} in bonuses on Prolific in study {listing.study_id}"
        audit.record(listing.study.workflow.project_id, "paid", what)


def _reserve(listing: Listing, bonus: Bonus, cost: int) -> bool:
    cost = max(cost, bonus.cost)
    try:
        with transaction.atomic():
            Bonus.objects.filter(pk=bonus.pk).update(cost=cost)
            books.cover(listing, Purchase.objects.get(pk=bonus.submission.purchase_id or 0))
    except OverBudget as over:
        update(bonus, error=" ".join([*map(str, over.lacks), "Raise the budget, and it is paid."]))
        return False
    bonus.cost = cost
    return True


def _grant(row: Submission, reason: str, amount: int, cost: int = 0) -> None:
    if amount:
        row.bonuses.get_or_create(reason=reason, defaults={"amount": amount, "cost": cost})


def _currency_in(cell: str) -> str:
    try:
        return read_amount(cell)[1]
    except Refusal:
        return ""


def _amount_in(cell: str) -> Decimal | None:
    """In major units. None where it is not an amount."""
    try:
        return read_amount(cell)[0] if cell.strip() else Decimal(0)
    except Refusal:
        try:  # a computed column may have more decimals than anybody types
            number = round(Decimal(cell), 4)
        except ArithmeticError:
            return None
        return number if number.is_finite() and 0 <= number < 10**9 else None
