"""OpenAI's chat completions format."""

import json
import time
from collections.abc import Iterator

from answer import Answer, Usage
from script import Call, Message
from wire import Format, Json, new_id


def messages(body: Json) -> list[Message]:
    return [
        message | {"role": "system"} if message.get("role") == "developer" else message
        for message in body["messages"]
    ]


def whole(answer: Answer) -> Json:
    content = answer.text() if answer.has_text else None
    message: Json = {"role": "assistant", "content": content, "refusal": None}
    if answer.thought:
        message["reasoning_content"] = answer.thought
    if answer.calls:
        message["tool_calls"] = [tool_call(call) for call in answer.calls]
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish_reason(answer)}
    return head(answer, "chat.completion") | {"choices": [choice], "usage": usage(answer.usage)}


def stream(body: Json, answer: Answer) -> Iterator[str]:
    options = body.get("stream_options")
    includes_usage = isinstance(options, dict) and options.get("include_usage") is True
    for chunk in chunks(answer, includes_usage):
        yield f"data: {json.dumps(chunk)}\n\n"
    yield "data: [DONE]\n\n"


def chunks(answer: Answer, includes_usage: bool) -> Iterator[Json]:
    common = head(answer, "chat.completion.chunk")
    no_usage_yet = {"usage": None} if includes_usage else {}
    for delta in deltas(answer):
        yield common | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} | no_usage_yet

    last = {"index": 0, "delta": {}, "finish_reason": finish_reason(answer)}
    yield common | {"choices": [last]} | no_usage_yet
    if includes_usage:
        yield common | {"choices": [], "usage": usage(answer.usage)}


def deltas(answer: Answer) -> Iterator[Json]:
    yield {"role": "assistant"}
    if answer.thought:
        yield {"reasoning_content": answer.thought}
    for piece in answer.pieces():
        yield {"content": piece}
    for index, call in enumerate(answer.calls):
        yield {"tool_calls": [{"index": index} | tool_call(call)]}


def head(answer: Answer, kind: str) -> Json:
    return {"id": new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": answer.model}


def tool_call(call: Call) -> Json:
    function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
    return {"id": new_id("call_"), "type": "function", "function": function}


def finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls else "stop"


def usage(tokens: Usage) -> Json:
    """The details are parts of the counts. They are optional, and many compatible servers omit them."""
    counts: Json = {
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.total,
    }
    if tokens.cache_read or tokens.cache_write:
        counts["prompt_tokens_details"] = {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        }
    if tokens.reasoning:
        counts["completion_tokens_details"] = {"reasoning_tokens": tokens.reasoning}
    return counts


FORMAT = Format(messages, whole, stream)
