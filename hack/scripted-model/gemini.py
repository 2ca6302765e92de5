"""Gemini's generateContent format, with that API's key, errors and model list."""

import json
from collections.abc import Iterator
from dataclasses import replace

from answer import INPUT_TOKENS, OUTPUT_TOKENS, Answer, Usage
from script import Call, Fail, Message
from wire import MODEL, MODEL_TITLE, RETRY_AFTER_SECONDS, Api, Format, Json, new_id

MODELS: Json = {
    "models": [
        {
            "name": f"models/{MODEL}",
            "version": "001",
            "displayName": MODEL_TITLE,
            "inputTokenLimit": 100000,
            "outputTokenLimit": 4096,
            "supportedGenerationMethods": ["generateContent", "countTokens"],
        }
    ]
}
TOKEN_COUNT: Json = {"totalTokens": INPUT_TOKENS}
ERROR_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def messages(body: Json) -> list[Message]:
    found: list[Message] = []
    instruction = body.get("systemInstruction") or body.get("system_instruction")
    if instruction:
        found.append({"role": "system", "content": text_in(instruction["parts"])})

    for content in body["contents"]:
        if content.get("role") == "model":
            continue
        # Tool results come as the user's content, which is a new prompt only if it holds more than those.
        parts = content["parts"]
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        for result in results:
            found.append({"role": "tool", "content": result_text(result["response"])})
        if len(results) < len(parts):
            found.append({"role": "user", "content": text_in(parts)})
    return found


def text_in(parts: list[Json]) -> str:
    return "\n".join(part["text"] for part in parts if "text" in part)


def result_text(response: Json) -> str:
    """A result is any object. opencode puts its text in `content`, and Google's SDK suggests `output`."""
    text = response.get("content", response.get("output"))
    return text if isinstance(text, str) else json.dumps(response)


def whole(answer: Answer) -> Json:
    parts: list[Json] = []
    if answer.has_text:
        parts.append({"text": answer.text()})
    parts.extend(function_call(call) for call in answer.calls)
    return finished(parts, answer.usage) | identity(answer)


def event_stream(_body: Json, answer: Answer) -> Iterator[str]:
    for chunk in chunks(answer):
        yield f"data: {json.dumps(chunk)}\r\n\r\n"


def array_stream(_body: Json, answer: Answer) -> Iterator[str]:
    """Without `alt=sse` the stream is one JSON array, whose elements span lines."""
    separator = "["
    for chunk in chunks(answer):
        yield separator + json.dumps(chunk, indent=2)
        separator = "\n,\r\n"
    yield "\n]"


def chunks(answer: Answer) -> Iterator[Json]:
    common = identity(answer)
    # Every chunk has usage, but only the last one's is complete.
    so_far = {"promptTokenCount": answer.usage.input, "totalTokenCount": answer.usage.input}
    for piece in answer.pieces():
        yield {"candidates": [candidate([{"text": piece}])], "usageMetadata": so_far} | common

    calls = [function_call(call) for call in answer.calls]
    yield finished(calls or [{"text": ""}], answer.usage) | common


def identity(answer: Answer) -> Json:
    return {"modelVersion": answer.model, "responseId": new_id("")}


def candidate(parts: list[Json]) -> Json:
    return {"content": {"parts": parts, "role": "model"}, "index": 0}


def finished(parts: list[Json], tokens: Usage) -> Json:
    # A tool call has no finish reason of its own.
    return {"candidates": [candidate(parts) | {"finishReason": "STOP"}], "usageMetadata": usage(tokens)}


def function_call(call: Call) -> Json:
    return {"functionCall": {"name": call.tool, "args": call.arguments}}


def usage(tokens: Usage) -> Json:
    """The prompt's count includes cached tokens, but the candidates' leaves out thoughts."""
    counts = {
        "promptTokenCount": tokens.input,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": tokens.total,
        "cachedContentTokenCount": tokens.cache_read,
        "thoughtsTokenCount": tokens.reasoning,
    }
    # This API omits a field that is zero.
    return {name: count for name, count in counts.items() if count}


def error(failure: Fail) -> Json:
    status = ERROR_STATUSES.get(failure.status, "UNKNOWN")
    cause: Json = {"code": failure.status, "message": failure.message, "status": status}
    if failure.status == 429:
        delay = f"{RETRY_AFTER_SECONDS}s"
        cause["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return {"error": cause}


def array_error(failure: Fail) -> list[Json]:
    return [error(failure)]


# This API describes a rate limit in the error's details, and has no header for it.
API = Api(key_headers=("x-goog-api-key",), rate_limit_headers={}, error=error)
FORMAT = Format(messages, whole, event_stream, reports_cache_writes=False)
ARRAY_API = replace(API, error=array_error)
ARRAY_FORMAT = replace(FORMAT, stream=array_stream, stream_type="application/json")
