"""Calls a model's API with the provider's official SDK, with no retries and no proxy.

Each call prints one line of JSON, and the exit code is 0 whichever it is:

    an answer        {"text", "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"}
    --count          {"inputTokens"}
    --models         {"models": [NAME]}
    an API error     {"status", "message", "retryAfter"}
    any other error  {"error"}, such as for a connection that is refused or cut

inputTokens includes cache reads and writes, and outputTokens includes reasoning. The counts are null
if the SDK saw no usage. retryAfter is that header's text, or null. The key is $API_KEY, or not-a-key.

An SDK takes seconds to import, so --batch answers many requests, one a line on standard input:

    {"format", "baseUrl", "action": "generate"|"count"|"models",
     "model", "prompt", "stream", "includeUsage", "apiKey"}

Only the first two are required. Requests with the same format, URL and key share their connections.
"""

import argparse
import json
import os
import sys
from functools import cache
from typing import Any

from sdk_client import Answer, Client, Request

FORMATS = ("anthropic", "openai-chat", "openai-responses", "gemini")
DEFAULT_MODEL = "scripted"
SDK_VARIABLE_PREFIXES = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_")

Json = dict[str, Any]


@cache
def client_for(wire_format: str, base_url: str, key: str) -> Client:
    # Each SDK is imported only when it is needed, since that is most of the time of a call.
    match wire_format:
        case "anthropic":
            from anthropic_client import AnthropicClient

            return AnthropicClient(base_url, key)
        case "openai-chat":
            from openai_client import ChatClient

            return ChatClient(base_url, key)
        case "openai-responses":
            from openai_client import ResponsesClient

            return ResponsesClient(base_url, key)
        case "gemini":
            from gemini_client import GeminiClient

            return GeminiClient(base_url, key)
        case _:
            raise ValueError(f"the format must be one of {', '.join(FORMATS)}, not {wire_format!r}")


def request_of(fields: Json) -> Request:
    return Request(
        format=fields["format"],
        base_url=fields["baseUrl"].rstrip("/"),
        key=fields.get("apiKey") or os.environ.get("API_KEY") or "not-a-key",
        action=fields.get("action") or "generate",
        model=fields.get("model") or DEFAULT_MODEL,
        prompt=fields.get("prompt") or "",
        stream=bool(fields.get("stream")),
        include_usage=bool(fields.get("includeUsage")),
    )


def perform(client: Client, request: Request) -> Json:
    match request.action:
        case "generate" if request.stream:
            return describe(client.stream(request))
        case "generate":
            return describe(client.generate(request))
        case "count":
            return {"inputTokens": client.count(request)}
        case "models":
            return {"models": client.models()}
        case _:
            raise ValueError(f"the action must be generate, count or models, not {request.action!r}")


def describe(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "text": answer.text,
        "inputTokens": usage.input if usage else None,
        "outputTokens": usage.output if usage else None,
        "cacheReadTokens": usage.cache_read if usage else None,
        "cacheWriteTokens": usage.cache_write if usage else None,
    }


def outcome(request: Request) -> Json:
    client = client_for(request.format, request.base_url, request.key)
    try:
        return perform(client, request)
    except Exception as error:
        refusal = client.refusal(error)
        if refusal is None:
            raise
        return {"status": refusal.status, "message": refusal.message, "retryAfter": refusal.retry_after}


def answer_line(line: str) -> None:
    try:
        result = outcome(request_of(json.loads(line)))
    except Exception as error:
        # How an SDK fails is a result too, and a batch owes a line to every request.
        result = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(result), flush=True)


def forget_sdk_variables() -> None:
    """The SDKs would otherwise use the developer's proxy, or send a real credential along."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(SDK_VARIABLE_PREFIXES):
            del os.environ[name]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("format", nargs="?", choices=FORMATS)
    parser.add_argument("baseUrl", nargs="?", metavar="BASE_URL", help="without /v1 or /v1beta")
    parser.add_argument("prompt", nargs="?", metavar="PROMPT")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--stream", action="store_true")
    parser.add_argument(
        "--include-usage", dest="includeUsage", action="store_true", help="ask a chat stream for its usage"
    )
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument("--count", dest="action", action="store_const", const="count", help="count tokens")
    actions.add_argument("--models", dest="action", action="store_const", const="models", help="list models")
    actions.add_argument("--batch", action="store_true", help="read requests from standard input")

    arguments = parser.parse_intermixed_args()
    if arguments.batch:
        return arguments
    if arguments.baseUrl is None:
        parser.error("a format and BASE_URL are required")
    if arguments.prompt is None and arguments.action != "models":
        parser.error("PROMPT is required")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    forget_sdk_variables()
    if not arguments.batch:
        answer_line(json.dumps(vars(arguments)))
        return
    for line in sys.stdin:
        if line.strip():
            answer_line(line)


if __name__ == "__main__":
    main()
