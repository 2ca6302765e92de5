"""What a reply says and what it costs, before a wire format gives it a shape."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from script import Cache, Call, Cut, Say, Step, Stream, Think, Thought

STREAM_INTERVAL_SECONDS = 0.1
STREAM_CHUNKS = 1200
CUT_TEXT = "This answer is cut short"
# Fixed, so that tests can predict the totals and no conversation grows enough to be compacted.
INPUT_TOKENS = 100
OUTPUT_TOKENS = 10


class CutShortError(Exception):
    """Raised in the middle of a body, to make the server drop the connection."""


@dataclass(frozen=True)
class Usage:
    """The tokens of one call, beyond the fixed ones."""

    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def input(self) -> int:
        return INPUT_TOKENS + self.cache_read + self.cache_write

    @property
    def output(self) -> int:
        return OUTPUT_TOKENS + self.reasoning

    @property
    def total(self) -> int:
        return self.input + self.output


def usage_of(steps: list[Step]) -> Usage:
    usage = Usage()
    for step in steps:
        match step:
            case Cache(read, write):
                usage = replace(usage, cache_read=read, cache_write=write)
            case Think(tokens):
                usage = replace(usage, reasoning=tokens)
    return usage


@dataclass(frozen=True)
class Answer:
    """Some thoughts, then some text, then any tool calls."""

    model: str
    steps: list[Step]
    usage: Usage

    @property
    def thought(self) -> str:
        return "\n".join(step.text for step in self.steps if isinstance(step, Thought))

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    @property
    def is_cut(self) -> bool:
        return isinstance(self.steps[-1], Cut)

    @property
    def has_text(self) -> bool:
        return bool(self._text_steps())

    def pieces(self) -> Iterator[str]:
        """Yields the text at the pace of the script."""
        for index, step in enumerate(self._text_steps()):
            if index:
                yield "\n"
            match step:
                case Say(text):
                    yield text
                case Stream():
                    for number in range(STREAM_CHUNKS):
                        yield f"chunk {number} "
                        time.sleep(STREAM_INTERVAL_SECONDS)
                case Cut():
                    yield CUT_TEXT
                    raise CutShortError

    def text(self) -> str:
        """Waits for all of the text. The caller cuts an answer that is not streamed."""
        text = ""
        with suppress(CutShortError):
            for piece in self.pieces():
                text += piece
        return text

    def _text_steps(self) -> list[Step]:
        return [step for step in self.steps if isinstance(step, Say | Stream | Cut)]
