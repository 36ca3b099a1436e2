"""Collects the batches that a stopped run left with OpenAI or Anthropic, which bill them anyway.

Inspect keeps no record of a batch, so its id is taken from the provider's client as it is made.
"""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from logging import getLogger
from typing import Any

import anyio
from inspect_ai.model import (
    Model,
    ModelOutput,
    ModelUsage,
    model_output_from_anthropic,
    model_output_from_openai,
    model_output_from_openai_responses,
)

from rolecall.asking.answers import Answers, read_entries
from rolecall.asking.ledger import Call, Ledger, Tokens

logger = getLogger(__name__)

_POLL_SECONDS = 15
_ID_HEADER = "x-irid"
"""Inspect gives each request an id in this header, and uses it as the batch's `custom_id`."""


class Batches:
    """One job's batches. They are noted in its file of answers."""

    def __init__(self, answers: Answers, ledger: Ledger) -> None:
        self._answers, self._ledger, self._lock = answers, ledger, anyio.Lock()
        self._waiting: dict[str, list[Call]] = {}
        self._submitted: set[Call] = set()
        """The calls that were under way when a batch was sent."""
        self._sent: dict[str, tuple[str, Tokens]] = {}
        """The key of each request's answer and what the ledger charged, by the request's id."""
        self._left: dict[str, str] = {}
        """The model of each batch that was not collected, by its id."""
        for entry in filter(answers.from_this_server, read_entries(answers.file)):
            if "batch" in entry:
                self._sent |= entry["requests"]
                self._left[entry["batch"]] = entry["model"]
            self._left.pop(entry.get("collected", ""), None)
        if all(key in answers.earlier for key, _ in self._sent.values()):
            self._left.clear()

    @contextmanager
    def watching(self, model: Model, key: str, calls: list[Call]) -> Iterator[None]:
        """Note the batch that takes the call in this block."""
        if resource := _resource(model):

            async def create(**named: Any) -> Any:
                requests = dict(self._unsent())  # Ctrl-C would end their wait in the meantime.
                self._submitted.update(self._ledger.under_way)
                with anyio.CancelScope(shield=True):  # It must not lose the id either.
                    batch = await type(resource).create(resource, **named)
                    self._answers.note(str(model), batch=batch.id, requests=requests)
                self._sent |= requests
                return batch

            resource.create = create
        self._waiting[key] = calls
        try:
            yield
        finally:
            self._waiting.pop(key, None)
            if resource and calls and calls[-1].batch and calls[-1] not in self._submitted:
                self._ledger.refund(calls[-1], sent=False)  # It was still waiting for its batch.

    def _unsent(self) -> Iterator[tuple[str, tuple[str, Tokens]]]:
        for key, calls in self._waiting.items():
            event = calls[-1].event() if calls else None
            sent: Any = event.call.request if event and event.call else {}
            if (name := sent.get("extra_headers", {}).get(_ID_HEADER)) and name not in self._sent:
                yield name, (key, calls[-1].charged)

    async def collect(self, model: Model) -> None:
        """Wait for the model's earlier batches, keep their answers, and count their cost."""
        if not self._left:
            return
        name = str(model)
        async with self._lock:  # Other models wait too, or they would spend what these have cost.
            for batch in [batch for batch, owner in self._left.items() if owner == name]:
                logger.warning(f"Collecting the batch {batch}, which was sent to {name} earlier.")
                try:
                    async for request_id, output in _results(model, batch):
                        self._keep(name, request_id, output)
                except Exception as error:
                    if getattr(error, "status_code", None) != 404:  # It has expired.
                        raise
                self._answers.note(name, collected=batch)
                del self._left[batch]

    def _keep(self, model: str, request_id: str, output: ModelOutput) -> None:
        key, charged = self._sent.get(request_id, ("", Tokens()))
        if key and key not in self._answers.earlier and output.choices and not output.error:
            self._answers.keep(key, model, output)
            self._answers.earlier[key] = output.model_dump(exclude_none=True)
            call = Call(model, 0, batch=True, charged=Tokens(*charged))
            self._ledger.settle(call, output.usage or ModelUsage())


def _resource(model: Model) -> Any:
    """The part of the provider's client that handles batches."""
    client: Any = getattr(model.api, "client", None)
    if str(model).startswith("anthropic/"):
        return getattr(client.messages, "batches", None)
    return client.batches if str(model).startswith("openai/") else None


async def _results(model: Model, batch_id: str) -> AsyncIterator[tuple[str, ModelOutput]]:
    resource = _resource(model)
    while True:
        batch = await resource.retrieve(batch_id)
        status = getattr(batch, "processing_status", None) or batch.status
        if status in ("ended", "completed", "failed", "expired", "cancelled"):
            break
        await anyio.sleep(_POLL_SECONDS)
    if status == "ended":
        async for entry in await resource.results(batch_id):
            if entry.result.type == "succeeded":
                yield entry.custom_id, await model_output_from_anthropic(entry.result.message)
    elif batch.output_file_id:
        file = await vars(model.api)["client"].files.content(batch.output_file_id)
        for entry in map(json.loads, file.content.splitlines()):
            body = (entry.get("response") or {}).get("body") or {}
            if body.get("choices"):
                yield entry["custom_id"], await model_output_from_openai(body)
            elif body.get("output"):
                yield entry["custom_id"], await model_output_from_openai_responses(body)
