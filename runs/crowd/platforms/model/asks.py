"""One answer that is wanted from one voter, and the request for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import orjson

from runs.connections.models import Connection
from runs.crowd.params import DoParams
from runs.crowd.participation.media import is_on_web
from runs.crowd.platforms.model import servers
from runs.crowd.platforms.model.answer_forms import quoted
from runs.crowd.platforms.model.params import ModelParams, Voter
from runs.crowd.platforms.model.pictures import data_url
from runs.crowd.platforms.model.prompts import Picture, Prompt, system_message
from runs.crowd.task.base import Shown
from workflows.errors import BlockError

TEMPLATE_TOKENS = 500  # what a server may put around the messages
IMAGE_TOKENS = 50_000  # the dearest known: gpt-4o-mini counts up to 48,169 for one image
SEED_STRIDE = 100_003  # between a voter's tries, and more than there can be voters


@dataclass(slots=True, eq=False)
class Ask:
    unit_id: int
    shown: Shown
    gold: dict[str, Any] | None
    voter: Voter
    unusable: int = 0  # replies so far
    errors: int = 0
    pauses: int = 0
    fault: str = ""  # of the last reply, which the model is told
    due: float = 0
    request: "Request | None" = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Request:
    prompt: Prompt
    body: bytes
    kept: dict[str, Any]  # see Exchange.sent
    worst_cost: Decimal


class Asker:
    """Makes the requests of one block on one server."""

    def __init__(self, block: DoParams, params: ModelParams, connection: Connection, project_id: int) -> None:
        self._block, self._params = block, params
        self.system, self.currency = system_message(block.instructions), connection.options.currency
        self.tariffs = servers.tariffs_of(connection, params.model)
        self._limit_name, self._format = servers.token_limit_name(connection), connection.options.response_format
        self._data_url = lru_cache(maxsize=16)(partial(data_url, project_id))

    def request(self, ask: Ask) -> Request:
        prompt = prompt_for(self._block, ask.shown, ask.voter)
        parts = [part for part in prompt.parts if isinstance(part, str) or self._address(part)]
        if ask.fault:
            parts.append(f"An earlier reply could not be used: {quoted(ask.fault)}")
        kept = {**self._settings(ask, prompt), "messages": [user_message(parts, lambda picture: picture.name)]}
        system = {"role": "system", "content": self.system}
        body = orjson.dumps(kept | {"messages": [system, user_message(parts, self._address)]})
        # No tokenizer makes more than one token of a byte.
        read = len(orjson.dumps([system, kept])) + TEMPLATE_TOKENS
        read += IMAGE_TOKENS * sum(isinstance(part, Picture) for part in parts)
        return Request(prompt, body, kept, self.tariffs[ask.voter.model].cost(read, self._params.max_tokens))

    def _settings(self, ask: Ask, prompt: Prompt) -> dict[str, Any]:
        params = self._params
        settings = {"model": ask.voter.model, "temperature": params.temperature, self._limit_name: params.max_tokens}
        if params.temperature:
            settings["seed"] = ask.voter.seed + ask.unusable * SEED_STRIDE
        if params.reasoning_effort:
            settings["reasoning_effort"] = params.reasoning_effort
        if self._format == "json_schema":
            schema = {"name": "answer", "schema": prompt.schema, "strict": True}
            settings["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self._format == "json_object":
            settings["response_format"] = {"type": "json_object"}
        return settings | {"stream": False}

    def _address(self, picture: Picture) -> str:
        if is_on_web(picture.name):
            return "" if picture.is_optional else picture.name.strip()
        if not (found := self._data_url(picture.name)) and not picture.is_optional:
            raise BlockError(f"The project has no image “{picture.name}”. Upload it, or correct the item, then retry.")
        return found or ""


def prompt_for(block: DoParams, shown: Shown, voter: Voter) -> Prompt:
    seed = f"{voter.name} {voter.seed} {orjson.dumps(shown, option=orjson.OPT_SORT_KEYS).decode()}"
    return Prompt(block.task, block.instructions, shown, seed=seed)


def user_message(parts: list[str | Picture], address: Callable[[Picture], str]) -> dict[str, Any]:
    """Plain text where it can be, since not every server takes a list of parts."""
    if len(texts := [part for part in parts if isinstance(part, str)]) == len(parts):
        return {"role": "user", "content": "\n".join(texts)}
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": address(part)}}
        for part in parts
    ]
    return {"role": "user", "content": content}
