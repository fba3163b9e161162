"""A connection to Prolific, and the workspace that it pays from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field

from runs.connections.kinds import Kind, register_kind
from runs.connections.models import Connection
from runs.crowd.platforms.prolific.client import FEE_SAMPLE, Client, ProlificError
from runs.money.amounts import Money
from workflows.blocks.base import Parameters
from workflows.errors import Refusal, suggest

if TYPE_CHECKING:
    import httpx


@dataclass(frozen=True)
class Wallet:
    workspace: str
    title: str
    available: Money


@register_kind
class ProlificKind(Kind):
    name = "prolific"
    title = "Prolific"
    default_url = "https://api.prolific.com/api/v1"
    hint = "The secret is an API token, from your Prolific account's settings."

    class Settings(Parameters):
        workspace: str = Field("", max_length=200, description="Its title or id. Needed where you have several.")
        project: str = Field("", max_length=200, description="On Prolific: its title or id. The first, if empty.")
        completion_url: str = Field(
            "https://app.prolific.com/submissions/complete",
            pattern=r"^https?://[^\s?#]+$",
            max_length=500,
            description="Where participants hand in their code.",
        )

    def sign(self, request: "httpx.Request", secret: str) -> None:
        request.headers["Authorization"] = f"Token {secret}"

    def test(self, connection: Connection) -> str:
        client = Client(connection, is_awaited=True)
        try:
            account, wallet = client.account(), wallet_of(client, connection)
            project = project_of(client, connection, wallet)
        except ProlificError as error:
            raise Refusal(str(error)) from None
        except (KeyError, TypeError):
            raise Refusal("That server's reply is not Prolific's. Check the URL.") from None
        return (
            f"Signed in as {account}. Studies go to “{project['title']}” in the workspace “{wallet.title}”, "
            f"which has {wallet.available} available."
        )


def wallet_of(client: Client, connection: Connection) -> Wallet:
    workspaces = client.workspaces()
    if not connection.options.workspace and len(workspaces) > 1:  # never a guess at whose money it is
        titles = [each["title"] for each in workspaces]
        raise Refusal(f"Set `workspace` on the connection “{connection.name}”. {suggest('', titles)}")
    workspace = _chosen(workspaces, connection.options.workspace, "workspace")
    return Wallet(workspace["id"], workspace["title"], Money(*client.balance(workspace["id"])))


def project_of(client: Client, connection: Connection, wallet: Wallet) -> dict[str, Any]:
    return _chosen(client.projects(wallet.workspace), connection.options.project, "project")


def with_fees(amount: int, markup: int) -> int:
    """The most that one payment costs. Prolific does not say how it rounds the fee and its VAT, so allow one more."""
    return amount and (amount * markup + FEE_SAMPLE // 2) // FEE_SAMPLE + 1


def _chosen(among: list[dict[str, Any]], wanted: str, what: str) -> dict[str, Any]:
    if not among:
        raise Refusal(f"The Prolific account has no {what}. Make one on Prolific's site.")
    fitting = [each for each in among if wanted in (each["id"], each["title"])] if wanted else among[:1]
    if len(fitting) > 1:
        raise Refusal(f"Several Prolific {what}s are called “{wanted}”. Give its id on the connection.")
    if not fitting:
        raise Refusal(f"Prolific has no {what} “{wanted}”. {suggest(wanted, [each['title'] for each in among])}")
    return fitting[0]
