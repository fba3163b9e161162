"""Connections to OpenAI-compatible servers, with their prices."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from runs.addresses import leads_somewhere_private
from runs.connections.kinds import Kind, register_kind
from runs.connections.models import Connection
from runs.crowd.platforms.model.replies import read_error
from runs.money.amounts import decimals_of
from workflows.blocks.base import LONG_TEXT, Parameters
from workflows.errors import BlockError, Refusal

_AMOUNT = r"(\d{1,9}(?:\.\d{1,6})?)"
_PRICE = re.compile(rf"(\S.*?)\s+{_AMOUNT}\s+{_AMOUNT}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Tariff:
    """In major units for a million tokens."""

    read: Decimal = Decimal(0)
    written: Decimal = Decimal(0)

    def __bool__(self) -> bool:
        return bool(self.read or self.written)

    def cost(self, read: int, written: int) -> Decimal:
        return (self.read * read + self.written * written).scaleb(-6)


def read_prices(text: str) -> dict[str, Tariff]:
    tariffs = {}
    for line in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        if not (found := _PRICE.fullmatch(" ".join(line.split()))):
            raise ValueError(f"“{line[:80]}” is not a price. Write the model, then two numbers, as in: small 0.15 0.60")
        tariffs[found[1]] = Tariff(Decimal(found[2]), Decimal(found[3]))
    return tariffs


@register_kind
class OpenAI(Kind):
    name = "openai"
    title = "Models (OpenAI-compatible)"
    default_url = "https://api.openai.com/v1"
    needs_secret = False
    hint = "The URL usually ends in /v1. The secret is the API key; a local server may need none."

    class Settings(Parameters):
        prices: str = Field(
            "",
            max_length=20_000,
            description="One model on each line, then the price of a million tokens read and of a million written: "
            "small 0.15 0.60. A * stands for any other model. A private server with no prices is free.",
            json_schema_extra=LONG_TEXT,
        )
        currency: str = Field("USD", description="Of the prices.")
        token_limit_name: Literal["auto", "max_tokens", "max_completion_tokens"] = Field(
            "auto", description="Auto is max_completion_tokens for OpenAI and Azure, and max_tokens elsewhere."
        )
        response_format: Literal["json_schema", "json_object", "none"] = Field(
            "json_schema", description="Choose a weaker one for a server that takes no schema."
        )

        @field_validator("prices")
        @classmethod
        def _can_be_read(cls, prices: str) -> str:
            read_prices(prices)
            return prices

        @field_validator("currency")
        @classmethod
        def _is_a_currency(cls, currency: str) -> str:
            try:
                decimals_of(currency.upper())
            except Refusal as refusal:
                raise ValueError(str(refusal)) from None
            return currency.upper()

    def test(self, connection: Connection) -> str:
        with connection.client() as client:
            response = client.get("models")
        if response.status_code != 200:
            error = read_error(response.status_code, response.headers, response.text)
            raise Refusal(f"The server answered “{error.reason}”. {error.remedy or 'Try again later'}.")
        try:
            names = sorted(str(model["id"])[:100] for model in response.json()["data"] or ())
        except (ValueError, KeyError, TypeError):
            raise Refusal("The reply is not a list of models. Check that the URL ends in /v1.") from None
        more = f", and {len(names) - 20:,} more" if len(names) > 20 else ""
        return f"Its models: {', '.join(names[:20]) or 'none'}{more}."


def token_limit_name(connection: Connection) -> str:
    if (name := connection.options.token_limit_name) != "auto":
        return str(name)
    is_openai = (urlsplit(connection.url).hostname or "").endswith((".openai.com", ".openai.azure.com"))
    return "max_completion_tokens" if is_openai else "max_tokens"


def is_private(connection: Connection) -> bool:
    return connection.allow_private and leads_somewhere_private(urlsplit(connection.url).hostname or "")


def tariffs_of(connection: Connection, models: list[str]) -> dict[str, Tariff]:
    """Without a price no budget could hold, so only a private server that lists none is taken to be free."""
    listed = read_prices(connection.options.prices)
    if not listed and is_private(connection):
        return dict.fromkeys(models, Tariff())
    for model in models:
        if model not in listed and "*" not in listed:
            raise BlockError(
                f"The connection “{connection.name}” has no price for “{model}”, so no budget could hold. Add the line "
                f"“{model} 0.15 0.60” to its `prices` setting, with what a million tokens read and written really "
                "cost there, or 0 0 if they are free.",
                param="model",
            )
    return {model: listed[model if model in listed else "*"] for model in models}
