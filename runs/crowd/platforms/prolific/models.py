"""Studies on Prolific, and what is owed in them. Amounts are minor units, and plain times are Unix seconds."""

from functools import cached_property

from django.db import models
from django.db.models import Q

from runs.connections.models import Connection
from runs.crowd.models import Order, Participant, Study, Unit
from runs.crowd.platforms.prolific.account import with_fees
from runs.crowd.platforms.prolific.terms import Terms, minor
from runs.money.amounts import Money

# Prolific's statuses of a submission. It may add others.
AWAITING, APPROVED, REJECTED, RETURNED, TIMED_OUT = "AWAITING REVIEW", "APPROVED", "REJECTED", "RETURNED", "TIMED-OUT"
WORKING = ("RESERVED", "ACTIVE")
HANDED_IN = (AWAITING, APPROVED, "PARTIALLY APPROVED")
HOLDING = (*WORKING, *HANDED_IN)  # a place
UNREWARDED = (REJECTED, RETURNED, TIMED_OUT, "SCREENED OUT")
ENDED = (APPROVED, "PARTIALLY APPROVED", *UNREWARDED)  # in any other status the reward may yet be owed


class Listing(models.Model):
    """A study on Prolific. One of our studies has one open listing at most, which all its conditions and runs share."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="listings")
    number = models.PositiveIntegerField(help_text="Among its study's.")
    key = models.CharField(max_length=80, unique=True, help_text="Begins its internal name, by which it is found.")
    connection = models.ForeignKey(Connection, models.RESTRICT, related_name="+")
    workspace = models.CharField(max_length=100)
    remote_project = models.CharField(max_length=100)
    title = models.CharField(max_length=200)
    offer = models.JSONField(help_text="The block's terms, which Prolific does not let change.")
    share = models.PositiveIntegerField(help_text="The most items for one person.")
    codes = models.JSONField(help_text="For completing, for declining, and for being screened out.")
    currency = models.CharField(max_length=3)
    markup = models.PositiveIntegerField(help_text="What paying 10,000 costs with fees and VAT.")
    remote_id = models.CharField(max_length=100, blank=True)
    status = models.CharField(max_length=40, blank=True, help_text="Prolific's.")
    group_id = models.CharField(max_length=100, blank=True, help_text="Of the people who are kept out.")
    barred = models.JSONField(default=list, help_text="The numbers of the participants who are in that group.")
    asked_at = models.FloatField(default=0, help_text="When Prolific was last asked to create it.")
    is_paused = models.BooleanField(default=False, help_text="By us, so we may start it again.")
    given_back = models.PositiveIntegerField(default=0, help_text="Handed-in places freed, when last seen active.")
    is_closed = models.BooleanField(default=False, help_text="It is to recruit nobody more, for good.")
    quiet_since = models.FloatField(null=True, help_text="It has been stopped, with nothing owed.")
    booked = models.JSONField(default=dict, help_text="What the ledger has of Prolific's totals, beside people's pay.")
    trouble = models.TextField(blank=True)
    is_refused = models.BooleanField(default=False, help_text="Prolific will not create it as it is.")
    failures = models.PositiveIntegerField(default=0, help_text="Rounds in a row that broke off.")
    due_at = models.FloatField(null=True, default=0, db_index=True)
    holder = models.CharField(max_length=64, blank=True, help_text="The round that is under way.")
    held_until = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study"], condition=Q(is_closed=False), name="one_open_listing")]

    def __str__(self) -> str:
        return f"Listing {self.pk} ({self.title})"

    def get_absolute_url(self) -> str:
        return f"/studies/{self.study_id}/prolific/"

    @cached_property
    def terms(self) -> Terms:
        return Terms.model_validate(self.offer)

    @property
    def reward(self) -> int:
        return minor(self.terms.reward)

    @property
    def places(self) -> int:
        return sum(self.purchases.values_list("places", flat=True))

    @property
    def is_down(self) -> bool:
        return self.is_closed and self.status in ("AWAITING REVIEW", "COMPLETED", "DELETED")

    @property
    def place_cost(self) -> int:
        """The most that a place can cost, with its bonus."""
        return self.with_fees(self.reward) + self.with_fees(self.terms.bonus.most(self.share))

    def with_fees(self, amount: int) -> int:
        return with_fees(amount, self.markup)

    def money(self, amount: int) -> Money:
        return Money(amount, self.currency)


class Purchase(models.Model):
    """The places in a listing that one block of one run pays for."""

    listing = models.ForeignKey(Listing, models.CASCADE, related_name="purchases", db_index=False)
    order = models.ForeignKey(Order, models.CASCADE, related_name="+")
    places = models.PositiveIntegerField(default=0)
    paid = models.BigIntegerField(default=0, help_text="To people.")
    charged = models.BigIntegerField(default=0, help_text="Fees and tax.")
    lack = models.TextField(blank=True, help_text="Why it cannot have the further places that it needs.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["listing", "order"], name="one_purchase_per_order")]

    def __str__(self) -> str:
        return f"Places of order {self.order_id} in listing {self.listing_id}"

    @property
    def key(self) -> str:
        """Of its reservation."""
        return f"prolific {self.listing_id} order {self.order_id}"


class Issue(models.TextChoices):
    NO_ANSWERS = "no_answers", "Completed without answers"
    UNFINISHED = "unfinished", "Completed before the last page"
    NOT_COMPLETED = "not_completed", "Took part without completing"
    NOT_RETURNED = "not_returned", "Asked to return, and has not"
    FAILED = "failed", "Prolific refused the decision"
    BONUS_DOUBTFUL = "bonus_doubtful", "A bonus may not have been paid"
    BONUS_UNFUNDED = "bonus_unfunded", "A bonus waits for money"


class Submission(models.Model):
    """Somebody took a place. Their id on Prolific is not here, so that erasing the participant removes it."""

    class Decision(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"
        RETURN = "return"

    listing = models.ForeignKey(Listing, models.CASCADE, related_name="submissions")
    remote_id = models.CharField(max_length=100, unique=True)
    participant = models.ForeignKey(Participant, models.SET_NULL, null=True, related_name="+")
    purchase = models.ForeignKey(Purchase, models.SET_NULL, null=True, related_name="submissions")
    status = models.CharField(max_length=40, help_text="Prolific's.")
    seconds = models.FloatField(null=True, help_text="From taking the place to handing it in.")
    is_asked_to_return = models.BooleanField(default=False)
    answers_before = models.PositiveIntegerField(null=True, help_text="In the study. Empty until they arrive here.")
    answers = models.PositiveIntegerField(default=0, help_text="With gold items.")
    outcome = models.CharField(max_length=20, blank=True, help_text="Of their visit here.")
    ended_at = models.FloatField(null=True)
    decision = models.CharField(max_length=10, choices=Decision.choices, blank=True)
    message = models.TextField(blank=True, help_text="To them, with a rejection or a request to return.")
    category = models.CharField(max_length=30, blank=True, help_text="Of a rejection.")
    decided_by = models.CharField(max_length=150, blank=True, help_text="Empty where no person had to.")
    error = models.TextField(blank=True, help_text="Prolific's answer to the decision.")
    is_booked = models.BooleanField(default=False, help_text="Its reward is in the ledger.")
    is_withdrawn = models.BooleanField(default=False, help_text="Its answers were left out, as unpaid.")
    is_dismissed = models.BooleanField(default=False, help_text="A person chose to leave it unpaid.")
    issue = models.CharField(max_length=20, choices=Issue.choices, blank=True)

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    @property
    def worker(self) -> str:
        return self.participant.name if self.participant else ""


class Bonus(models.Model):
    class Reason(models.TextChoices):
        RULE = "rule", "Bonus"
        SCREENED_OUT = "screened_out", "Pay for the screening"
        MAKE_UP = "make_up", "Pay for work that was not completed on Prolific"
        OUTSIDE = "outside", "Bonus that was not sent from here"

    class State(models.TextChoices):
        DUE = "due"
        SENDING = "sending"  # noted before the call, so whoever finds it so knows that the outcome is unknown
        SENT = "sent"  # accepted, and the money moves some minutes later
        DOUBTFUL = "doubtful"  # only a person sends it again
        PAID = "paid"  # seen on the submission
        DROPPED = "dropped"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="bonuses")
    reason = models.CharField(max_length=15, choices=Reason.choices)
    amount = models.PositiveIntegerField()
    cost = models.PositiveIntegerField(default=0, help_text="Reserved for it, with fees.")
    state = models.CharField(max_length=10, choices=State.choices, default=State.DUE)
    sent_at = models.FloatField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "bonuses"
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "reason"], condition=~Q(reason="outside"), name="one_bonus_per_reason"
            )
        ]

    def __str__(self) -> str:
        return f"Bonus {self.pk}"


class ItemBonus(models.Model):
    """What an item's bonus column holds. Units keep only the columns that are shown."""

    unit = models.OneToOneField(Unit, models.CASCADE, related_name="+")
    amount = models.DecimalField(max_digits=13, decimal_places=4, help_text="In major units.")

    class Meta:
        verbose_name_plural = "item bonuses"

    def __str__(self) -> str:
        return f"Bonus for unit {self.unit_id}"
