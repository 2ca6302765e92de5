"""Anthropic's messages format, with that API's key, errors and model list."""

import json
from collections.abc import Iterator

from answer import INPUT_TOKENS, Answer, Usage
from script import Call, Fail, Message
from wire import MODEL, MODEL_TITLE, Api, Format, Json, halves, named_event, new_id

MODELS: Json = {
    "data": [
        {
            "type": "model",
            "id": MODEL,
            "display_name": MODEL_TITLE,
            "created_at": "1970-01-01T00:00:00Z",
            "lifecycle": "active",
        }
    ],
    "has_more": False,
    "first_id": MODEL,
    "last_id": MODEL,
}
TOKEN_COUNT: Json = {"input_tokens": INPUT_TOKENS}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def messages(body: Json) -> list[Message]:
    found: list[Message] = []
    if body.get("system"):
        found.append({"role": "system", "content": body["system"]})

    for message in body["messages"]:
        content = message["content"]
        if isinstance(content, str):
            found.append(message)
            continue
        # Tool results come in a user message, which is a new prompt only if it holds more than those.
        results = [block for block in content if block["type"] == "tool_result"]
        for result in results:
            found.append({"role": "tool", "content": result.get("content")})
        if len(results) < len(content):
            found.append(message)
    return found


def whole(answer: Answer) -> Json:
    content = []
    if answer.has_text:
        content.append({"type": "text", "text": answer.text()})
    content.extend(tool_use(call) for call in answer.calls)
    usage = input_usage(answer.usage) | output_usage(answer.usage)
    return started(answer) | {"content": content, "stop_reason": stop_reason(answer), "usage": usage}


def stream(_body: Json, answer: Answer) -> Iterator[str]:
    for event in events(answer):
        yield named_event(event)


def events(answer: Answer) -> Iterator[Json]:
    yield {"type": "message_start", "message": started(answer)}
    yield {"type": "ping"}

    index = 0
    if answer.has_text:
        yield {"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": ""}}
        for piece in answer.pieces():
            yield block_delta(index, {"type": "text_delta", "text": piece})
        yield {"type": "content_block_stop", "index": index}
        index += 1
    for call in answer.calls:
        block: Json = tool_use(call) | {"input": {}}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for half in halves(json.dumps(call.arguments)):
            yield block_delta(index, {"type": "input_json_delta", "partial_json": half})
        yield {"type": "content_block_stop", "index": index}
        index += 1

    delta = {"stop_reason": stop_reason(answer), "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": closing_usage(answer.usage)}
    yield {"type": "message_stop"}


def started(answer: Answer) -> Json:
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": input_usage(answer.usage) | {"output_tokens": 1},
    }


def block_delta(index: int, delta: Json) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": delta}


def tool_use(call: Call) -> Json:
    return {"type": "tool_use", "id": new_id("toolu_"), "name": call.tool, "input": call.arguments}


def stop_reason(answer: Answer) -> str:
    return "tool_use" if answer.calls else "end_turn"


def input_counts(tokens: Usage) -> Json:
    """Unlike the other APIs, this one leaves cached tokens out of its input count."""
    return {
        "input_tokens": INPUT_TOKENS,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
    }


def input_usage(tokens: Usage) -> Json:
    by_lifetime = {"ephemeral_5m_input_tokens": tokens.cache_write, "ephemeral_1h_input_tokens": 0}
    return input_counts(tokens) | {"cache_creation": by_lifetime, "service_tier": "standard"}


def output_usage(tokens: Usage) -> Json:
    counts: Json = {"output_tokens": tokens.output}
    if tokens.reasoning:
        counts["output_tokens_details"] = {"thinking_tokens": tokens.reasoning}
    return counts


def closing_usage(tokens: Usage) -> Json:
    """Its counts replace those of `message_start`, and the API may repeat or omit the input counts.

    They are repeated only after `cache`, so that a test can meet either form.
    """
    if tokens.cache_read or tokens.cache_write:
        return input_counts(tokens) | output_usage(tokens)
    return output_usage(tokens)


def error(failure: Fail) -> Json:
    general = "api_error" if failure.status >= 500 else "invalid_request_error"
    cause = {"type": ERROR_TYPES.get(failure.status, general), "message": failure.message}
    # Not random, since opencode retries any error whose body happens to hold digits such as 429 or 500.
    return {"type": "error", "error": cause, "request_id": "req_scripted"}


API = Api(
    # opencode sends the first, and Anthropic's own SDK the second.
    key_headers=("x-api-key", "authorization"),
    rate_limit_headers={"anthropic-ratelimit-requests-remaining": "0"},
    error=error,
)
FORMAT = Format(messages, whole, stream)
