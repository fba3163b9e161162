"""What Prolific keeps: studies, submissions, groups and a wallet, and what participants and time do to them."""

import datetime as dt
import itertools
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal

VAT = Decimal("0.2")  # on the fee
HOLDS_A_PLACE = ("RESERVED", "ACTIVE", "AWAITING REVIEW", "APPROVED", "PARTIALLY APPROVED")
WORKSPACE, PROJECT = "a" * 24, "b" * 24


class Refused(Exception):
    def __init__(self, detail, status=400):
        self.detail, self.status = detail, status


class Books:
    def __init__(self):
        self.currency, self.funds = "GBP", 1_000_000
        self.fee = Decimal(1) / 3  # the workspace's, which need not be the calculator's
        self.workspaces = {WORKSPACE: "Lab"}
        self.projects = {PROJECT: {"id": PROJECT, "title": "Pilots", "workspace": WORKSPACE}}
        self.is_slow = True  # publishing and bonuses take until the next `pass_time`
        self._later, self._numbers = [], itertools.count(1)
        self.forget()

    def forget(self):
        self.studies, self.submissions, self.groups, self.batches = {}, {}, {}, {}
        self.payments = []  # each as (kind, submission, amount)

    def new_id(self):
        return f"5f{next(self._numbers):022x}"

    def charges(self, amount):
        fees = int((amount * self.fee).quantize(1, ROUND_HALF_UP))
        return {"rewards": amount, "fees": fees, "tax": int((fees * VAT).quantize(1, ROUND_HALF_UP))}

    def with_charges(self, amount):
        return sum(self.charges(amount).values())

    def later(self, effect):
        self._later.append(effect) if self.is_slow else effect()

    def pass_time(self):
        effects, self._later = self._later, []
        for effect in effects:
            effect()

    @property
    def study(self):
        [only] = self.studies.values()
        return only

    @property
    def spent(self):
        return sum(self.with_charges(amount) for *_, amount in self.payments)

    @property
    def available(self):
        """Less what published studies may still cost."""
        committed = 0
        for study in self.studies.values():
            statuses = Counter(each["status"] for each in self.submissions_of(study))
            if study["is_stopped"]:
                places = statuses["ACTIVE"] + statuses["AWAITING REVIEW"]
            else:
                places = study["total_available_places"] - statuses["APPROVED"]
            committed += places * self.with_charges(study["reward"]) * (study["status"] != "UNPUBLISHED")
        return self.funds - self.spent - committed

    def require_funds(self, amount):
        if amount > self.available:
            raise Refused("Insufficient funds.")

    def submissions_of(self, study):
        return [each for each in self.submissions.values() if each["study_id"] == study["id"]]

    def places_taken(self, study):
        return sum(each["status"] in HOLDS_A_PLACE for each in self.submissions_of(study))

    def paid(self, kind):
        """The amounts, by submission."""
        amounts = {}
        for _, submission, amount in (payment for payment in self.payments if payment[0] == kind):
            amounts.setdefault(submission, []).append(amount)
        return amounts

    def move_study(self, study, action):
        status = study["status"]
        if (status, action) == ("UNPUBLISHED", "PUBLISH"):
            self.require_funds(study["total_available_places"] * self.with_charges(study["reward"]))
            study["status"] = "PUBLISHING"
            self.later(lambda: study.update(status="ACTIVE"))
        elif (status, action) == ("ACTIVE", "PAUSE"):
            study["status"] = "PAUSED"
        elif action == "START" and status in ("PAUSED", "AWAITING REVIEW"):
            study.update(status="ACTIVE", is_stopped=False)
        elif action == "STOP" and status in ("ACTIVE", "PAUSED"):
            study.update(status="AWAITING REVIEW", is_stopped=True)
        else:
            raise Refused(f"A study that is {status} cannot {action}.")
        self._update_status(study)

    def set_places(self, study, places):
        more = places - study["total_available_places"]
        if study["status"] != "UNPUBLISHED":
            if more < 0:
                raise Refused({"total_available_places": ["Places can only be increased."]})
            self.require_funds(more * self.with_charges(study["reward"]))
        study["total_available_places"] = places
        if more and study["status"] in ("COMPLETED", "AWAITING REVIEW"):
            study.update(status="ACTIVE", is_stopped=False)

    def may_take_part(self, study, participant):
        barred = {each["participant"] for each in self.submissions_of(study)}
        for rule in study["filters"]:
            if rule["filter_id"] == "participant_group_blocklist":
                barred.update(*(self.groups[group]["members"] for group in rule["selected_values"]))
        has_room = self.places_taken(study) < study["total_available_places"]
        return study["status"] == "ACTIVE" and has_room and participant not in barred

    def take_place(self, study=None, participant=None):
        """Gives the submission, with the `link` that Prolific sends its participant to."""
        study, participant, id = study or self.study, participant or self.new_id(), self.new_id()
        assert self.may_take_part(study, participant), f"No place in a study that is {study['status']}"
        link = study["external_study_url"]
        for name, value in {"PROLIFIC_PID": participant, "STUDY_ID": study["id"], "SESSION_ID": id}.items():
            link = link.replace("{{%" + name + "%}}", value)
        self.submissions[id] = {
            "id": id,
            "participant": participant,
            "study_id": study["id"],
            "status": "ACTIVE",
            "started_at": dt.datetime.now(dt.UTC).isoformat(),
            "completed_at": None,
            "entered_code": None,
            "return_requested": None,
            "bonus_payments": [],
            "link": link,
        }
        return self.submissions[id]

    def complete(self, submission, code, minutes=1):
        assert submission["status"] == "ACTIVE"
        ended = dt.datetime.fromisoformat(submission["started_at"]) + dt.timedelta(minutes=minutes)
        submission.update(entered_code=code, completed_at=ended.isoformat())
        for known in self.studies[submission["study_id"]]["completion_codes"]:
            if known["code"] == code and any(each["action"] == "REQUEST_RETURN" for each in known["actions"]):
                submission["return_requested"] = ended.isoformat()
        self.set_status(submission, "AWAITING REVIEW")

    def set_status(self, submission, status, amount=None):
        """Also for what happens on Prolific's own site: a return, a time-out, an approval after 21 days."""
        study = self.studies[submission["study_id"]]
        submission["status"] = status
        if status in ("APPROVED", "PARTIALLY APPROVED"):
            self.payments.append(("reward", submission["id"], amount or study["reward"]))
        self._update_status(study)

    def give_bonus(self, submission, amount):
        submission["bonus_payments"].append(amount)
        self.payments.append(("bonus", submission["id"], amount))

    def _update_status(self, study):
        statuses = Counter(each["status"] for each in self.submissions_of(study))
        submitted = statuses["AWAITING REVIEW"] + statuses["APPROVED"] + statuses["PARTIALLY APPROVED"]
        is_full = submitted >= study["total_available_places"]
        if study["status"] == "ACTIVE" and is_full:
            study["status"] = "AWAITING REVIEW"
        is_reviewed = not statuses["AWAITING REVIEW"] + statuses["ACTIVE"]
        if study["status"] == "AWAITING REVIEW" and is_reviewed and (is_full or study["is_stopped"]):
            study["status"] = "COMPLETED"
