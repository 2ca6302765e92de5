"""Says which API and format a request is for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import parse_qs, unquote

import anthropic_messages
import gemini
import openai_api
import openai_chat
import openai_responses
from script import Fail
from wire import Api, Format, Json

# opencode calls v1beta, and Google's own SDK v1.
GEMINI_MODELS = ("/v1beta/models", "/v1/models")
GEMINI_METHOD = re.compile(r"/v1(?:beta)?/models/([^/]+):(\w+)")


@dataclass(frozen=True)
class Inference:
    api: Api
    format: Format
    # Gemini has these two in the path. The others have them in the body.
    model: str | None = None
    streams: bool | None = None


@dataclass(frozen=True)
class TokenCount:
    api: Api
    format: Format
    document: Json


@dataclass(frozen=True)
class ModelList:
    api: Api
    document: Json


@dataclass(frozen=True)
class Unknown:
    api: Api


Route = Inference | TokenCount | ModelList | Unknown


def compatible_error(failure: Fail) -> Json:
    return {"error": {"message": failure.message, "type": "scripted_error"}}


# Outside an account, chat completions stand for a server that is merely compatible with OpenAI's.
COMPATIBLE_API = replace(openai_api.API, error=compatible_error)


def find(method: str, path: str, query: str, headers: Mapping[str, str], in_account: bool) -> Route:
    # All three list their models at /v1/models, where only the headers tell them apart.
    is_gemini_list = path == "/v1/models" and "x-goog-api-key" in headers
    if is_gemini_list or path.startswith("/v1beta/") or GEMINI_METHOD.fullmatch(path):
        return find_gemini(method, path, query)

    is_anthropic = "anthropic-version" in headers or "x-api-key" in headers
    match (method, path):
        case ("POST", "/v1/chat/completions"):
            return Inference(openai_api.API if in_account else COMPATIBLE_API, openai_chat.FORMAT)
        case ("POST", "/v1/responses"):
            return Inference(openai_api.API, openai_responses.FORMAT)
        case ("POST", "/v1/responses/input_tokens"):
            return TokenCount(openai_api.API, openai_responses.FORMAT, openai_responses.TOKEN_COUNT)
        case ("POST", "/v1/messages"):
            return Inference(anthropic_messages.API, anthropic_messages.FORMAT)
        case ("POST", "/v1/messages/count_tokens"):
            return TokenCount(
                anthropic_messages.API, anthropic_messages.FORMAT, anthropic_messages.TOKEN_COUNT
            )
        case ("GET", "/v1/models") if is_anthropic:
            return ModelList(anthropic_messages.API, anthropic_messages.MODELS)
        case ("GET", "/v1/models"):
            return ModelList(openai_api.API, openai_api.MODELS)
        case _:
            return Unknown(anthropic_messages.API if is_anthropic else openai_api.API)


def find_gemini(method: str, path: str, query: str) -> Route:
    if method == "GET" and path in GEMINI_MODELS:
        return ModelList(gemini.API, gemini.MODELS)
    found = GEMINI_METHOD.fullmatch(path)
    if method != "POST" or not found:
        return Unknown(gemini.API)

    model = unquote(found[1])
    match found[2]:
        case "generateContent":
            return Inference(gemini.API, gemini.FORMAT, model, streams=False)
        case "streamGenerateContent" if parse_qs(query).get("alt") == ["sse"]:
            return Inference(gemini.API, gemini.FORMAT, model, streams=True)
        case "streamGenerateContent":
            return Inference(gemini.ARRAY_API, gemini.ARRAY_FORMAT, model, streams=True)
        case "countTokens":
            return TokenCount(gemini.API, gemini.FORMAT, gemini.TOKEN_COUNT)
        case _:
            return Unknown(gemini.API)
