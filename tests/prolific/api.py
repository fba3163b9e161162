"""Prolific's API over the books. Each route takes the query, the body, and the ids in its path."""

import math
import re
from collections import Counter
from decimal import Decimal
from urllib.parse import urlencode

from tests.prolific.books import Books, Refused

ROUTES = []
LISTED = ("id", "name", "internal_name", "status", "reward", "total_available_places")
EDITABLE = {"internal_name", "total_available_places", "access_details", "submissions_config"}


def route(method, path, status=200):
    def add(function):
        ROUTES.append((method, re.compile(path.replace("{}", "([^/]+)")), status, function))
        return function

    return add


def found(things, id):
    if id not in things:
        raise Refused("Not found.", 404)
    return things[id]


class Api(Books):
    largest_page = 100

    def numbered(self, rows, query):
        size, page = min(int(query.get("page_size", 20)), self.largest_page), int(query.get("page", 1))
        return self._page(rows, (page - 1) * size, size, {**query, "page": page + 1})

    def offset(self, rows, query):
        size, start = min(int(query.get("limit", 20)), self.largest_page), int(query.get("offset", 0))
        return self._page(rows, start, size, {**query, "offset": start + size})

    def _page(self, rows, start, size, following):
        if start and start >= len(rows):
            raise Refused("Invalid page.", 404)
        href = f"{self.url}/?{urlencode(following)}" if start + size < len(rows) else None
        links = {"next": {"href": href, "title": "Next"}}
        return {"results": rows[start : start + size], "_links": links, "meta": {"count": len(rows)}}

    @route("GET", "/users/me/")
    def me(self, query, body):
        return {"id": "c" * 24, "email": "researcher@lab.example"}

    @route("GET", "/workspaces/")
    def list_workspaces(self, query, body):
        return self.offset([{"id": id, "title": title} for id, title in self.workspaces.items()], query)

    @route("GET", "/workspaces/{}/projects/")
    def list_projects(self, query, body, id):
        found(self.workspaces, id)
        return self.offset([each for each in self.projects.values() if each["workspace"] == id], query)

    @route("GET", "/workspaces/{}/balance/")
    def balance(self, query, body, id):
        found(self.workspaces, id)
        total = self.funds - self.spent
        return {"currency_code": self.currency, "total_balance": total, "available_balance": self.available}

    @route("POST", "/study-cost-calculator/")
    def calculate(self, query, body):
        return {"total_cost": round(body["reward"] * body["total_available_places"] * 1.4, 2)}

    @route("POST", "/studies/", 201)
    def create_study(self, query, body):
        found(self.projects, body["project"])
        minutes, codes = body["estimated_completion_time"], [each["code"] for each in body["completion_codes"]]
        if body["reward"] * 60 < minutes * {"GBP": 600, "USD": 800}[self.currency]:
            raise Refused({"reward": ["The reward is below the minimum for each hour."]})
        if body.get("maximum_allowed_time", math.inf) < 2 + 2 * minutes + 2 * math.sqrt(minutes):
            raise Refused({"maximum_allowed_time": ["Too short."]})
        if not codes or len(set(codes)) < len(codes):
            raise Refused({"completion_codes": ["Give at least one, and each once."]})
        for rule in body["filters"]:
            if rule["filter_id"] == "no-such-filter":
                raise Refused({"filters": ["Unknown filter no-such-filter."]})
        id = self.new_id()
        self.studies[id] = {**body, "id": id, "status": "UNPUBLISHED", "is_stopped": False}
        return self.read_study(query, None, id)

    @route("GET", "/projects/{}/studies/")
    def list_studies(self, query, body, id):
        found(self.projects, id)
        newest = [each for each in reversed(self.studies.values()) if each["project"] == id]
        return self.numbered([{name: each.get(name) for name in LISTED} for each in newest], query)

    @route("GET", "/studies/{}/")
    def read_study(self, query, body, id):
        study = found(self.studies, id)
        shown = {name: value for name, value in study.items() if name != "is_stopped"}
        return shown | {"places_taken": self.places_taken(study)}

    @route("PATCH", "/studies/{}/")
    def change_study(self, query, body, id):
        study = found(self.studies, id)
        if study["status"] != "UNPUBLISHED" and body.keys() - EDITABLE:
            raise Refused(["A published study cannot be changed in that way."])
        self.set_places(study, body.get("total_available_places", study["total_available_places"]))
        study.update(body)
        return self.read_study(query, None, id)

    @route("DELETE", "/studies/{}/", 204)
    def delete_study(self, query, body, id):
        if found(self.studies, id)["status"] != "UNPUBLISHED":
            raise Refused("Only a draft can be deleted.")
        del self.studies[id]

    @route("POST", "/studies/{}/transition/")
    def transition_study(self, query, body, id):
        self.move_study(found(self.studies, id), body["action"])
        return self.read_study(query, None, id)

    @route("GET", "/studies/{}/cost/")
    def cost(self, query, body, id):
        ours = {each["id"] for each in self.submissions_of(found(self.studies, id))}
        sums = {"reward": Counter(), "bonus": Counter()}
        if query.get("is_projected") == "true":
            study, ours = self.studies[id], ()
            for _ in range(study["total_available_places"]):
                sums["reward"].update(self.charges(study["reward"]))
        for kind, submission, amount in self.payments:
            sums[kind].update(self.charges(amount) if submission in ours else {})
        return {
            name: {part: {"amount": float(sums[kind][part]), "currency": self.currency} for part in self.charges(0)}
            for name, kind in (("rewards", "reward"), ("bonuses", "bonus"))
        }

    @route("GET", "/submissions/")
    def list_submissions(self, query, body):
        rows = [
            {name: each[name] for name in ("id", "status", "started_at", "completed_at", "return_requested")}
            | {"participant_id": each["participant"], "study_code": each["entered_code"]}
            | {"ip": "203.0.113.77", "strata": {"ethnicity": "Stratum-Secret"}}
            for each in self.submissions_of(found(self.studies, query["study"]))
        ]
        return self.numbered(rows, query)

    @route("GET", "/submissions/{}/")
    def read_submission(self, query, body, id):
        return {name: value for name, value in found(self.submissions, id).items() if name != "link"}

    @route("POST", "/submissions/{}/transition/")
    def transition_submission(self, query, body, id):
        submission, status = found(self.submissions, id), {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[body["action"]]
        if status == "REJECTED" and (len(body.get("message", "")) < 100 or "rejection_category" not in body):
            raise Refused({"message": ["Ensure this field has at least 100 characters."]})
        if submission["status"] != status:
            if submission["status"] != "AWAITING REVIEW":
                self.violations.append(f"{body['action']} of a submission that is {submission['status']}")
                raise Refused(f"The submission is {submission['status']}.")
            submission["rejection"] = body if status == "REJECTED" else None
            self.set_status(submission, status)
        return self.read_submission(query, None, id)

    @route("POST", "/submissions/{}/request-return/")
    def request_return(self, query, body, id):
        submission = found(self.submissions, id)
        submission["return_requested"] = submission["started_at"]
        submission.setdefault("return_reasons", []).extend(body["request_return_reasons"])
        return self.read_submission(query, None, id)

    @route("POST", "/submissions/bonus-payments/", 201)
    def set_up_bonuses(self, query, body):
        ours = self.submissions_of(found(self.studies, body["study_id"]))
        known = {each[name]: each for each in ours for name in ("id", "participant")}
        lines = [line.split(",") for line in body["csv_bonuses"].splitlines()]
        if unknown := [id for id, _ in lines if id not in known]:
            raise Refused({"csv_bonuses": [f"Not in this study: {', '.join(unknown)}"]})
        id, bonuses = self.new_id(), [(known[id], int(Decimal(major) * 100)) for id, major in lines]
        self.batches[id], sums = bonuses, Counter()
        for _, amount in bonuses:
            sums.update(self.charges(amount))
        parts = {"amount": sums["rewards"], "fees": sums["fees"], "vat": sums["tax"], "total_amount": sums.total()}
        return {"id": id, "study": body["study_id"], **{name: float(value) for name, value in parts.items()}}

    @route("POST", "/bulk-bonus-payments/{}/pay/", 202)
    def pay_bonuses(self, query, body, id):
        """Each repeat pays again."""
        bonuses = found(self.batches, id)
        self.require_funds(sum(self.with_charges(amount) for _, amount in bonuses))
        self.later(lambda: [self.give_bonus(*bonus) for bonus in bonuses])
        return "The request to pay has been accepted."

    @route("POST", "/participant-groups/", 201)
    def create_group(self, query, body):
        found(self.workspaces, body["workspace_id"])
        id = self.new_id()
        self.groups[id] = {"id": id, "name": body["name"], "members": set(body.get("participant_ids", ()))}
        return {"id": id, "name": body["name"]}

    @route("GET", "/participant-groups/")
    def list_groups(self, query, body):
        found(self.workspaces, query["workspace_id"])
        return self.offset([{"id": id, "name": each["name"]} for id, each in self.groups.items()], query)

    @route("POST", "/participant-groups/{}/participants/")
    def add_members(self, query, body, id):
        found(self.groups, id)["members"].update(body["participant_ids"])
        return {"results": [{"participant_id": each} for each in body["participant_ids"]]}
