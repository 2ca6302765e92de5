"""OpenAI's responses format. No response is stored, so a request must hold the whole conversation."""

import json
import time
from collections.abc import Generator, Iterator

from answer import INPUT_TOKENS, Answer, Usage
from script import Call, Message
from wire import Format, Json, halves, named_event, new_id

TOKEN_COUNT: Json = {"object": "response.input_tokens", "input_tokens": INPUT_TOKENS}


def messages(body: Json) -> list[Message]:
    found: list[Message] = []
    if body.get("instructions"):
        found.append({"role": "system", "content": body["instructions"]})

    items = body["input"]
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    for item in items:
        if item.get("type") == "function_call_output":
            found.append({"role": "tool", "content": text_in(item["output"])})
        elif item.get("role") in ("system", "developer"):
            found.append({"role": "system", "content": text_in(item["content"])})
        elif item.get("role") == "user":
            found.append({"role": "user", "content": text_in(item["content"])})
    return found


def text_in(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "input_text")


def whole(answer: Answer) -> Json:
    output = []
    if answer.has_text:
        output.append(message_item(new_id("msg_"), answer.text()))
    output.extend(call_item(call) for call in answer.calls)
    return completed(started(answer), output, answer.usage)


def stream(_body: Json, answer: Answer) -> Iterator[str]:
    for number, event in enumerate(events(answer)):
        yield named_event(event | {"sequence_number": number})


def events(answer: Answer) -> Iterator[Json]:
    response = started(answer)
    yield {"type": "response.created", "response": response}
    yield {"type": "response.in_progress", "response": response}

    output: list[Json] = []
    if answer.has_text:
        item = yield from message_events(answer)
        output.append(item)
    for call in answer.calls:
        item = call_item(call)
        yield from call_events(item, len(output))
        output.append(item)
    yield {"type": "response.completed", "response": completed(response, output, answer.usage)}


def message_events(answer: Answer) -> Generator[Json, None, Json]:
    """Returns the finished item."""
    item_id = new_id("msg_")
    place = {"item_id": item_id, "output_index": 0, "content_index": 0}
    empty = message_item(item_id, "") | {"status": "in_progress", "content": []}
    yield {"type": "response.output_item.added", "output_index": 0, "item": empty}
    yield {"type": "response.content_part.added", **place, "part": text_part("")}

    text = ""
    for piece in answer.pieces():
        text += piece
        yield {"type": "response.output_text.delta", **place, "delta": piece, "logprobs": []}

    item = message_item(item_id, text)
    yield {"type": "response.output_text.done", **place, "text": text, "logprobs": []}
    yield {"type": "response.content_part.done", **place, "part": text_part(text)}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    return item


def call_events(item: Json, index: int) -> Iterator[Json]:
    place = {"item_id": item["id"], "output_index": index}
    empty = item | {"status": "in_progress", "arguments": ""}
    yield {"type": "response.output_item.added", "output_index": index, "item": empty}
    for half in halves(item["arguments"]):
        yield {"type": "response.function_call_arguments.delta", **place, "delta": half}
    yield {"type": "response.function_call_arguments.done", **place, "arguments": item["arguments"]}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def started(answer: Answer) -> Json:
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": answer.model,
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": None,
    }


def completed(response: Json, output: list[Json], tokens: Usage) -> Json:
    return response | {"status": "completed", "output": output, "usage": usage(tokens)}


def message_item(item_id: str, text: str) -> Json:
    content = [text_part(text)]
    return {"id": item_id, "type": "message", "status": "completed", "role": "assistant", "content": content}


def text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def call_item(call: Call) -> Json:
    namespace, _, name = call.tool.rpartition(".")
    item = {
        "id": new_id("fc_"),
        "type": "function_call",
        "status": "completed",
        "call_id": new_id("call_"),
        "name": name,
        "arguments": json.dumps(call.arguments),
    }
    return item | {"namespace": namespace} if namespace else item


def usage(tokens: Usage) -> Json:
    """The details are parts of the counts."""
    return {
        "input_tokens": tokens.input,
        "input_tokens_details": {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        },
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.total,
    }


FORMAT = Format(messages, whole, stream)
