"""`platform: model`: the task is put to models on an OpenAI-compatible server."""

from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import orjson
from django.db import transaction

from runs import clock
from runs.connections.errors import NotAllowed
from runs.connections.lookup import find_connection
from runs.connections.models import Connection
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.participation.media import is_on_web, media_cells
from runs.crowd.platforms.base import Hire, Platform
from runs.crowd.platforms.model import books, prompts, servers
from runs.crowd.platforms.model.asks import IMAGE_TOKENS, TEMPLATE_TOKENS, prompt_for
from runs.crowd.platforms.model.figures import reasons_for_missing
from runs.crowd.platforms.model.models import Exchange
from runs.crowd.platforms.model.params import ModelParams
from runs.crowd.platforms.model.turns import Turn
from runs.crowd.platforms.registry import register_platform
from runs.money.amounts import Money
from runs.money.quotes import Price
from workflows.blocks.base import Columns, Wait
from workflows.errors import BlockError

# For the estimate before a run.
SAMPLED_ITEMS = 200
BYTES_PER_TOKEN = 4
USUAL_IMAGE_TOKENS = 1000
MARGIN = Decimal("0.25")  # of a suggested budget over the estimate
USUAL_ANSWER_TOKENS = {"text": 80, "highlight": 80, "boxes": 80, "ranking": 30}


@register_platform
class Models(Platform):
    """Language models on any OpenAI-compatible server."""

    name = "model"
    title = "A model"
    asks_people = False
    same_across_group = False
    tabs = (("replies", "Replies", "list"),)
    Params = ModelParams  # type: ignore[assignment]
    params: ModelParams

    def design(self) -> Mapping[str, Any]:
        deciding = {"connection", "model", "temperature", "seed", "reasoning_effort"}
        return self.params.model_dump(include=deciding, exclude_defaults=True) | {"wording": prompts.WORDING}

    def votes(self, wanted: int) -> int:
        return self.params.votes(wanted)

    def check(self, columns: Columns) -> None:
        prompts.check_task(self.block.task)

    def check_live(self, project_id: int) -> None:
        servers.tariffs_of(self._connection(project_id), self.params.model)

    def price(self, project_id: int, *, answers: int, subjects: Subjects | None) -> Price | None:
        connection = self._connection(project_id)
        tariffs = servers.tariffs_of(connection, self.params.model).values()
        if not any(tariffs):
            return None
        if answers and subjects:
            answers += subjects.gold_count * self.block.vote_range.max
        read, written, most_read = self._tokens(subjects)
        cost = sum((tariff.cost(read, written) for tariff in tariffs), Decimal(0)) * answers / len(tariffs)
        note = f"{answers:,} requests of about {read:,} tokens read and {written:,} written. Reasoning adds to that."
        # The last request too is sent only if its worst case fits in the budget.
        margin = cost * MARGIN + max(tariff.cost(most_read, self.params.max_tokens) for tariff in tariffs)
        money = partial(Money.at_least, currency=connection.options.currency)
        return Price(money(cost), is_estimate=True, note=note, margin=money(margin))

    def publish(self, hire: Hire) -> None:
        assert hire.context and hire.subjects is not None
        if servers.is_private(self._connection(hire.project_id)):
            cells = media_cells(self.block.task, (subject.shown for subject in hire.subjects))
            if address := next((cell for cell, _ in cells if is_on_web(cell)), None):
                raise BlockError(
                    f"“{address[:100]}” is a web address, and a server on a private network is not sent to fetch "
                    "those. Upload the images under Media, and put their names in the items."
                )
        if not self.params.temperature:
            hire.context.log.write(
                "At temperature 0 each model is asked once for each item, whatever `votes_per_item` says: a repeat "
                "would not be an independent vote.\n"
            )

    def follow(self, hire: Hire) -> Wait | None:
        assert hire.context
        if hire.order.job.study.is_paused:
            return Wait(clock.now() + 2, "Its study is paused.")
        try:
            wait = Turn(hire.order, self.block, self.params, self._connection(hire.project_id)).take()
        except NotAllowed as error:
            raise BlockError(str(error), param="connection") from None
        for each in () if wait else reasons_for_missing(Exchange.objects.filter(tally__order=hire.order)):
            hire.context.log.write(f"{each['count']:,} given up. {each['label']}, such as: {each['example']}\n")
        return wait

    @classmethod
    def has_work(cls) -> bool:
        return books.lost_turns().exists()

    @classmethod
    def tend(cls) -> None:
        with transaction.atomic():
            for tally in books.lost_turns():
                books.end_turn(tally)

    def _connection(self, project_id: int) -> Connection:
        return find_connection(project_id, self.params.connection, kind="openai")

    def _tokens(self, subjects: Subjects | None) -> tuple[int, int, int]:
        """Of one request: those usually read, those usually written, and about the most that are reserved to read."""
        block, [voter] = self.block, self.params.voters(1)
        shown = [subject.shown for subject in islice(subjects or (), SAMPLED_ITEMS)]
        usual, most = [], 0
        for each in shown or [dict.fromkeys(block.shown_columns, "")]:
            prompt = prompt_for(block, each, voter)
            texts = [part for part in prompt.parts if isinstance(part, str)]
            size = len(orjson.dumps([prompts.system_message(block.instructions), prompt.schema, texts]))
            pictures = len(prompt.parts) - len(texts)
            usual.append(size // BYTES_PER_TOKEN + pictures * USUAL_IMAGE_TOKENS)
            most = max(most, size + 2 * TEMPLATE_TOKENS + pictures * IMAGE_TOKENS)
        written = sum(USUAL_ANSWER_TOKENS.get(getattr(question, "ask", ""), 12) for question in block.questions)
        return sum(usual) // len(usual), min(written, self.params.max_tokens), most
