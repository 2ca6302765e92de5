"""Calls with Anthropic's SDK."""

import anthropic
from anthropic.types import Message, MessageParam

from sdk_client import TIMEOUT_SECONDS, Answer, Refusal, Request, Usage, message_in

MAX_TOKENS = 1024


class AnthropicClient:
    def __init__(self, base_url: str, key: str) -> None:
        self._sdk = anthropic.Anthropic(
            base_url=base_url, api_key=key, max_retries=0, timeout=TIMEOUT_SECONDS
        )

    def generate(self, request: Request) -> Answer:
        message = self._sdk.messages.create(
            model=request.model, max_tokens=MAX_TOKENS, messages=messages(request)
        )
        return answer_of(message)

    def stream(self, request: Request) -> Answer:
        with self._sdk.messages.stream(
            model=request.model, max_tokens=MAX_TOKENS, messages=messages(request)
        ) as events:
            return answer_of(events.get_final_message())

    def count(self, request: Request) -> int:
        return self._sdk.messages.count_tokens(model=request.model, messages=messages(request)).input_tokens

    def models(self) -> list[str]:
        return [model.id for model in self._sdk.models.list()]

    def refusal(self, error: Exception) -> Refusal | None:
        if not isinstance(error, anthropic.APIStatusError):
            return None
        cause = error.body.get("error") if isinstance(error.body, dict) else None
        retry_after = error.response.headers.get("retry-after")
        return Refusal(error.status_code, message_in(cause, error.message), retry_after)


def messages(request: Request) -> list[MessageParam]:
    return [{"role": "user", "content": request.prompt}]


def answer_of(message: Message) -> Answer:
    text = "".join(block.text for block in message.content if block.type == "text")
    # The SDK does not check an answer against its types.
    if not message.usage:
        return Answer(text, None)

    read = message.usage.cache_read_input_tokens or 0
    written = message.usage.cache_creation_input_tokens or 0
    all_input = message.usage.input_tokens + read + written
    return Answer(text, Usage(all_input, message.usage.output_tokens, read, written))
