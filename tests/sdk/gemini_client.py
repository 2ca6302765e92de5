"""Calls with Google's SDK."""

from collections.abc import Iterable

from google.genai import Client, errors, types

from sdk_client import TIMEOUT_SECONDS, Answer, Refusal, Request, Usage


class GeminiClient:
    def __init__(self, base_url: str, key: str) -> None:
        options = types.HttpOptions(
            base_url=base_url,
            timeout=TIMEOUT_SECONDS * 1000,
            retry_options=types.HttpRetryOptions(attempts=1),
        )
        self._sdk = Client(vertexai=False, api_key=key, http_options=options)

    def generate(self, request: Request) -> Answer:
        return answer_of([self._sdk.models.generate_content(model=request.model, contents=request.prompt)])

    def stream(self, request: Request) -> Answer:
        return answer_of(
            self._sdk.models.generate_content_stream(model=request.model, contents=request.prompt)
        )

    def count(self, request: Request) -> int | None:
        return self._sdk.models.count_tokens(model=request.model, contents=request.prompt).total_tokens

    def models(self) -> list[str]:
        return [(model.name or "").removeprefix("models/") for model in self._sdk.models.list()]

    def refusal(self, error: Exception) -> Refusal | None:
        if not isinstance(error, errors.APIError):
            return None
        headers = getattr(error.response, "headers", {})
        return Refusal(error.code, error.message or str(error), headers.get("retry-after"))


def answer_of(chunks: Iterable[types.GenerateContentResponse]) -> Answer:
    text = ""
    usage = None
    for chunk in chunks:
        text += "".join(part.text or "" for part in chunk.parts or [] if not part.thought)
        usage = chunk.usage_metadata or usage
    if usage is None:
        return Answer(text, None)

    all_input = (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0)
    all_output = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return Answer(text, Usage(all_input, all_output, usage.cached_content_token_count or 0, cache_write=0))
