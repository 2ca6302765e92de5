"""Calls with OpenAI's SDK, in either of its formats."""

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import Response

from sdk_client import TIMEOUT_SECONDS, Answer, Refusal, Request, Usage, message_in


class OpenAiClient:
    def __init__(self, base_url: str, key: str) -> None:
        self._sdk = openai.OpenAI(
            base_url=f"{base_url}/v1", api_key=key, max_retries=0, timeout=TIMEOUT_SECONDS
        )

    def count(self, request: Request) -> int:
        # Chat completions have no such route of their own.
        return self._sdk.responses.input_tokens.count(model=request.model, input=request.prompt).input_tokens

    def models(self) -> list[str]:
        return [model.id for model in self._sdk.models.list()]

    def refusal(self, error: Exception) -> Refusal | None:
        if not isinstance(error, openai.APIStatusError):
            return None
        retry_after = error.response.headers.get("retry-after")
        return Refusal(error.status_code, message_in(error.body, error.message), retry_after)


class ChatClient(OpenAiClient):
    def generate(self, request: Request) -> Answer:
        completion = self._sdk.chat.completions.create(model=request.model, messages=messages(request))
        return Answer(completion.choices[0].message.content or "", chat_usage(completion.usage))

    def stream(self, request: Request) -> Answer:
        chunks = self._sdk.chat.completions.create(
            model=request.model,
            messages=messages(request),
            stream=True,
            stream_options={"include_usage": True} if request.include_usage else openai.omit,
        )
        text = ""
        usage = None
        with chunks:
            for chunk in chunks:
                usage = chunk.usage or usage
                # Only a program that asked for usage expects a chunk with no choices. Others fail on it.
                if request.include_usage and not chunk.choices:
                    continue
                text += chunk.choices[0].delta.content or ""
        return Answer(text, chat_usage(usage))


class ResponsesClient(OpenAiClient):
    def generate(self, request: Request) -> Answer:
        return answer_of(self._sdk.responses.create(model=request.model, input=request.prompt))

    def stream(self, request: Request) -> Answer:
        with self._sdk.responses.stream(model=request.model, input=request.prompt) as events:
            return answer_of(events.get_final_response())


def messages(request: Request) -> list[ChatCompletionMessageParam]:
    return [{"role": "user", "content": request.prompt}]


def chat_usage(usage: CompletionUsage | None) -> Usage | None:
    if usage is None:
        return None
    details = usage.prompt_tokens_details
    read = details.cached_tokens if details else None
    written = details.cache_write_tokens if details else None
    return Usage(usage.prompt_tokens, usage.completion_tokens, read or 0, written or 0)


def answer_of(response: Response) -> Answer:
    usage = response.usage
    if usage is None:
        return Answer(response.output_text, None)
    details = usage.input_tokens_details
    tokens = Usage(usage.input_tokens, usage.output_tokens, details.cached_tokens, details.cache_write_tokens)
    return Answer(response.output_text, tokens)
