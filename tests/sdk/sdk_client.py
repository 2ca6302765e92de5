"""What drive.py asks of each SDK, and the form in which all of them report."""

from dataclasses import dataclass
from typing import Protocol

# Longer than the scripted model's `stream`, which is silent until its end when it is not streamed.
TIMEOUT_SECONDS = 150


@dataclass(frozen=True)
class Request:
    format: str
    base_url: str
    key: str
    action: str
    model: str
    prompt: str
    stream: bool
    include_usage: bool


@dataclass(frozen=True)
class Usage:
    """The input includes cache reads and writes, and the output includes reasoning."""

    input: int
    output: int
    cache_read: int
    cache_write: int


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage | None


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str
    retry_after: str | None


class Client(Protocol):
    def generate(self, request: Request) -> Answer: ...

    def stream(self, request: Request) -> Answer: ...

    def count(self, request: Request) -> int | None: ...

    def models(self) -> list[str]: ...

    def refusal(self, error: Exception) -> Refusal | None:
        """Returns nothing unless the error is the SDK's report of an HTTP status."""


def message_in(error: object, fallback: str) -> str:
    """Returns the provider's own words from an error object. An SDK's message wraps the whole body."""
    if isinstance(error, dict) and isinstance(error.get("message"), str):
        return str(error["message"])
    return fallback
