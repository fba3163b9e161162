"""Prolific's API. Only reads, and calls that Prolific documents as safe to repeat, are ever tried again."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from runs.connections.errors import NotSent, Unanswered
from runs.connections.models import Connection

FEE_SAMPLE = 10_000
PAGE_SIZE = 100
MOST_PAGES = 2000
PAUSES = (0.5, 2.0)  # seconds before each further try


class ProlificError(Exception):
    """`status` is None where no reply came that could be read."""

    def __init__(self, message: str, status: int | None = None, *, was_sent: bool = True) -> None:
        super().__init__(message)
        self.status, self.was_sent = status, was_sent

    @property
    def is_refusal(self) -> bool:
        """Prolific said no, and would say so again."""
        return self.status is not None and 400 <= self.status < 500 and self.status not in (408, 429)


@dataclass(frozen=True)
class Report:
    """What we keep of a submission. Prolific also sends `ip` and `strata`, which go no further than this."""

    id: str
    participant: str
    status: str
    code: str
    started_at: str | None
    completed_at: str | None
    is_asked_to_return: bool
    study: str = ""
    bonuses: tuple[int, ...] = ()  # not in lists

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Report":
        """A list and a single submission name the same things differently."""
        return cls(
            id=row["id"],
            participant=row.get("participant_id") or row.get("participant") or "",
            status=row["status"].replace("_", " "),
            code=row.get("study_code") or row.get("entered_code") or "",
            started_at=row.get("started_at"),
            completed_at=row.get("completed_at"),
            is_asked_to_return=bool(row.get("return_requested")),
            study=row.get("study_id") or "",
            bonuses=tuple(round(amount) for amount in row.get("bonus_payments") or ()),
        )


class Client:
    def __init__(self, connection: Connection, *, is_awaited: bool = False) -> None:
        """`is_awaited`: somebody is looking at a page meanwhile, so give up soon."""
        self._http = connection.client(seconds=8 if is_awaited else 30)
        self._pauses = PAUSES[:1] if is_awaited else PAUSES
        self.before_call: Callable[[bool], None] = lambda has_effect: None  # may raise, and then nothing is sent

    def account(self) -> str:
        return str(self._read("/users/me/")["email"])

    def workspaces(self) -> list[dict[str, Any]]:
        return list(self._pages("/workspaces/", by_offset=True))

    def projects(self, workspace: str) -> list[dict[str, Any]]:
        return list(self._pages(f"/workspaces/{_part(workspace)}/projects/", by_offset=True))

    def balance(self, workspace: str) -> tuple[int, str]:
        """What is not yet committed, and its currency."""
        wallet = self._read(f"/workspaces/{_part(workspace)}/balance/")
        return math.floor(wallet["available_balance"]), wallet["currency_code"]

    def markup(self) -> int:
        """What paying FEE_SAMPLE costs with fees and VAT, at the account's rates."""
        body = {"reward": FEE_SAMPLE, "total_available_places": 1}
        return math.ceil(self._repeat("POST", "/study-cost-calculator/", body, has_effect=False)["total_cost"])

    def studies(self, project: str) -> Iterator[dict[str, Any]]:
        return self._pages(f"/projects/{_part(project)}/studies/", ordering="-date_created")

    def study(self, id: str) -> dict[str, Any]:
        return self._read(f"/studies/{_part(id)}/")

    def create_study(self, fields: dict[str, Any]) -> str:
        return str(self._call("POST", "/studies/", fields)["id"])

    def delete_draft(self, id: str) -> None:
        self._call("DELETE", f"/studies/{_part(id)}/", is_read=False)

    def move_study(self, id: str, action: str) -> None:
        self._call("POST", f"/studies/{_part(id)}/transition/", {"action": action}, is_read=False)

    def set_places(self, id: str, total: int) -> None:
        self._repeat("PATCH", f"/studies/{_part(id)}/", {"total_available_places": total})

    def cost(self, id: str, *, projected: bool = False) -> dict[str, int]:
        """So far, or else with every place filled, under the ledger's words."""
        cost = self._read(f"/studies/{_part(id)}/cost/", **({"is_projected": "true"} if projected else {}))

        def amount(of: str, part: str) -> float:
            return float(((cost.get(of) or {}).get(part) or {}).get("amount") or 0)

        return {
            "reward": round(amount("rewards", "rewards")),
            "bonus": round(amount("bonuses", "rewards")),
            "fee": round(amount("rewards", "fees") + amount("bonuses", "fees")),
            "tax": round(amount("rewards", "tax") + amount("bonuses", "tax")),
        }

    def submissions(self, study: str) -> list[Report]:
        return [Report.of(row) for row in self._pages("/submissions/", study=study, ordering="started_at")]

    def submission(self, id: str) -> Report:
        return Report.of(self._read(f"/submissions/{_part(id)}/"))

    def move_submission(self, id: str, action: str, **reasons: str) -> None:
        self._repeat("POST", f"/submissions/{_part(id)}/transition/", {"action": action, **reasons})

    def request_return(self, id: str, reason: str) -> None:
        body = {"request_return_reasons": [reason]}
        self._call("POST", f"/submissions/{_part(id)}/request-return/", body, is_read=False)

    def set_up_bonuses(self, study: str, amounts: dict[str, int]) -> tuple[str, int, int]:
        """Pays nothing. Gives the batch, its sum as Prolific read it, and that with fees."""
        # The one place where Prolific takes major units: 150 would be £150.
        lines = "\n".join(f"{id},{amount // 100}.{amount % 100:02}" for id, amount in amounts.items())
        batch = self._repeat("POST", "/submissions/bonus-payments/", {"study_id": study, "csv_bonuses": lines})
        return batch["id"], round(batch["amount"]), math.ceil(batch["total_amount"])

    def pay_bonuses(self, batch: str) -> None:
        """Each repeat would pay again."""
        self._call("POST", f"/bulk-bonus-payments/{_part(batch)}/pay/", is_read=False)

    def groups(self, workspace: str) -> Iterator[dict[str, Any]]:
        return self._pages("/participant-groups/", by_offset=True, workspace_id=workspace)

    def create_group(self, workspace: str, name: str) -> str:
        return str(self._call("POST", "/participant-groups/", {"workspace_id": workspace, "name": name})["id"])

    def add_to_group(self, id: str, participants: list[str]) -> None:
        self._repeat("POST", f"/participant-groups/{_part(id)}/participants/", {"participant_ids": participants})

    def _pages(self, path: str, *, by_offset: bool = False, **query: str) -> Iterator[dict[str, Any]]:
        """Counts for itself, so that the token never follows a link in a reply."""
        seen = 0
        for number in range(1, MOST_PAGES + 1):
            place = {"limit": PAGE_SIZE, "offset": seen} if by_offset else {"page_size": PAGE_SIZE, "page": number}
            try:
                page = self._read(path, **query, **place)
            except ProlificError as error:
                if error.status == 404 and number > 1:  # past the end
                    return
                raise
            yield from page["results"]
            seen += len(page["results"])
            following = (page.get("_links") or {}).get("next")
            if not (following.get("href") if following else len(page["results"]) >= PAGE_SIZE):
                return
        raise ProlificError(f"Prolific's list at {path} does not end.")

    def _read(self, path: str, **query: Any) -> dict[str, Any]:
        return self._repeat("GET", path, None, query=query, has_effect=False)

    def _repeat(self, method: str, path: str, body: Any, **options: Any) -> dict[str, Any]:
        for pause in self._pauses:
            try:
                return self._call(method, path, body, **options)
            except ProlificError as error:
                if error.is_refusal:
                    raise
            time.sleep(pause)
        return self._call(method, path, body, **options)

    def _call(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Any = None,
        has_effect: bool = True,
        is_read: bool = True,
    ) -> dict[str, Any]:
        """`is_read`: whether the reply's body matters."""
        self.before_call(has_effect)
        try:
            response = self._http.request(method, path, json=body, params=query)
        except Unanswered as error:
            raise ProlificError(str(error), was_sent=not isinstance(error, NotSent)) from None
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if not response.is_success:
            said = _words(reply)[:500].rstrip(".")
            raise ProlificError(f"Prolific answered {response.status_code}{said and ': '}{said}.", response.status_code)
        if is_read and not isinstance(reply, dict):
            raise ProlificError("Prolific's reply could not be read.")
        return reply if is_read else {}


def _part(id: str) -> str:
    return quote(id, safe="")


def _words(reply: Any) -> str:
    """Of an error, in any of the shapes that Prolific gives one."""
    if isinstance(reply, list):
        return " ".join(map(_words, reply))
    if not isinstance(reply, dict):
        return str(reply or "")
    for key in ("error", "detail", "message", "title"):
        if reply.get(key) and (key != "message" or isinstance(reply[key], str)):
            return _words(reply[key])
    return " ".join(f"{field}: {_words(said)}" for field, said in reply.items())
