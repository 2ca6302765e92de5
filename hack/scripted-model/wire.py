"""What each provider's API and wire format must supply, and the helpers that they share."""

import json
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from answer import Answer
from script import Fail, Message

MODEL = "scripted"
MODEL_TITLE = "Scripted (not a real model)"
RETRY_AFTER_SECONDS = 1

Json = dict[str, Any]


@dataclass(frozen=True)
class Api:
    """What all routes of one provider have in common."""

    key_headers: tuple[str, ...]
    rate_limit_headers: dict[str, str]
    error: Callable[[Fail], object]


@dataclass(frozen=True)
class Format:
    """How an inference route reads a request's body and writes an answer."""

    messages: Callable[[Json], list[Message]]
    whole: Callable[[Answer], Json]
    stream: Callable[[Json, Answer], Iterator[str]]
    stream_type: str = "text/event-stream"
    reports_cache_writes: bool = True


def new_id(prefix: str) -> str:
    return prefix + uuid.uuid4().hex


def named_event(event: Json) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def halves(text: str) -> list[str]:
    """Splits a tool call's arguments, so that a client has to join them as it does a real model's."""
    middle = len(text) // 2
    return [text[:middle], text[middle:]]
