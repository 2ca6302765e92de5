"""Tests of the wire formats and the accounts, with no sockets."""

import json
import unittest
from dataclasses import dataclass
from typing import Any

from accounts import Accounts
from answer import CUT_TEXT, CutShortError, Usage
from provider import Request, Response, respond
from wire import Json

KEY = "sk-scripted-t1"
COSTLY = "cache 30 20\nthink 5\nsay hi"


@dataclass(frozen=True)
class Endpoint:
    path: str
    key_header: str
    streams: bool = False

    def headers(self, key: str) -> dict[str, str]:
        return {self.key_header: f"Bearer {key}" if self.key_header == "authorization" else key}

    def body(self, prompt: str) -> Json:
        if "/models/" in self.path:
            return {"contents": [{"parts": [{"text": prompt}]}]}
        if self.path.startswith("/v1/responses"):
            return {"input": prompt, "stream": self.streams}
        return {"messages": [{"role": "user", "content": prompt}], "stream": self.streams}


CHAT = Endpoint("/v1/chat/completions", "authorization")
CHAT_STREAM = Endpoint("/v1/chat/completions", "authorization", streams=True)
RESPONSES = Endpoint("/v1/responses", "authorization")
RESPONSES_STREAM = Endpoint("/v1/responses", "authorization", streams=True)
ANTHROPIC = Endpoint("/v1/messages", "x-api-key")
ANTHROPIC_STREAM = Endpoint("/v1/messages", "x-api-key", streams=True)
GEMINI = Endpoint("/v1beta/models/m:generateContent", "x-goog-api-key")
GEMINI_STREAM = Endpoint("/v1beta/models/m:streamGenerateContent?alt=sse", "x-goog-api-key", streams=True)
GEMINI_ARRAY = Endpoint("/v1beta/models/m:streamGenerateContent", "x-goog-api-key", streams=True)
ENDPOINTS = [
    CHAT,
    CHAT_STREAM,
    RESPONSES,
    RESPONSES_STREAM,
    ANTHROPIC,
    ANTHROPIC_STREAM,
    GEMINI,
    GEMINI_STREAM,
    GEMINI_ARRAY,
    Endpoint("/v1/models/m:generateContent", "x-goog-api-key"),
]


def text(response: Response) -> str:
    return b"".join(response.body).decode()


def parsed(response: Response) -> Json:
    content: Json = json.loads(text(response))
    return content


def events(response: Response) -> list[Json]:
    lines = text(response).splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]


class ProviderTest(unittest.TestCase):
    def setUp(self) -> None:
        self.accounts = Accounts()

    def post(
        self, endpoint: Endpoint, body: object, key: str = KEY, prefix: str = "/accounts/t1"
    ) -> Response:
        request = Request("POST", prefix + endpoint.path, endpoint.headers(key), json.dumps(body).encode())
        return respond(request, self.accounts)

    def ask(self, endpoint: Endpoint, prompt: str, key: str = KEY, prefix: str = "/accounts/t1") -> Response:
        return self.post(endpoint, endpoint.body(prompt), key, prefix)

    def get(self, path: str, headers: dict[str, str]) -> Response:
        return respond(Request("GET", path, headers, b""), self.accounts)

    def used(self, account: str = "t1") -> Json:
        return parsed(self.get(f"/accounts/{account}/usage", {}))


class ContentTest(ProviderTest):
    def test_every_format_carries_parallel_calls(self) -> None:
        for endpoint in ENDPOINTS:
            body = text(self.ask(endpoint, "bash a\nalso read b"))
            self.assertIn('"name": "bash"', body, endpoint)
            self.assertIn('"name": "read"', body, endpoint)

    def test_streamed_calls_each_have_their_own_index(self) -> None:
        prompt = "bash a\nalso read b"
        deltas = [chunk["choices"][0]["delta"] for chunk in events(self.ask(CHAT_STREAM, prompt))]
        self.assertEqual([call["index"] for delta in deltas for call in delta.get("tool_calls", [])], [0, 1])

        blocks = [event for event in events(self.ask(ANTHROPIC_STREAM, prompt)) if "content_block" in event]
        self.assertEqual([block["index"] for block in blocks], [0, 1])

    def test_chat_keeps_a_thought_apart_from_the_answer(self) -> None:
        prompt = "thought Let me see.\nsay hi"
        message = parsed(self.ask(CHAT, prompt))["choices"][0]["message"]
        self.assertEqual((message["reasoning_content"], message["content"]), ("Let me see.", "hi"))

        deltas = [chunk["choices"][0]["delta"] for chunk in events(self.ask(CHAT_STREAM, prompt))]
        self.assertEqual(deltas[1:3], [{"reasoning_content": "Let me see."}, {"content": "hi"}])


class UsageTest(ProviderTest):
    def test_chat_counts_include_their_details(self) -> None:
        plain = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        self.assertEqual(parsed(self.ask(CHAT, "say hi"))["usage"], plain)
        costly = {
            "prompt_tokens": 150,
            "completion_tokens": 15,
            "total_tokens": 165,
            "prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 20},
            "completion_tokens_details": {"reasoning_tokens": 5},
        }
        self.assertEqual(parsed(self.ask(CHAT, COSTLY))["usage"], costly)

    def test_a_chat_stream_has_usage_only_on_request(self) -> None:
        for chunk in events(self.ask(CHAT_STREAM, "say hi")):
            self.assertNotIn("usage", chunk)
            self.assertEqual(len(chunk["choices"]), 1)

        body = CHAT_STREAM.body("say hi") | {"stream_options": {"include_usage": True}}
        *earlier, last = events(self.post(CHAT_STREAM, body))
        self.assertEqual([chunk["usage"] for chunk in earlier], [None] * 3)
        self.assertEqual(last["choices"], [])
        self.assertEqual(last["usage"]["total_tokens"], 110)

    def test_responses_report_usage_on_completion(self) -> None:
        expected = {
            "input_tokens": 150,
            "input_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 20},
            "output_tokens": 15,
            "output_tokens_details": {"reasoning_tokens": 5},
            "total_tokens": 165,
        }
        self.assertEqual(parsed(self.ask(RESPONSES, COSTLY))["usage"], expected)
        first, *_, last = events(self.ask(RESPONSES_STREAM, COSTLY))
        self.assertIsNone(first["response"]["usage"])
        self.assertEqual(last["type"], "response.completed")
        self.assertEqual(last["response"]["usage"], expected)

    def test_anthropic_keeps_cached_tokens_apart_and_splits_a_streams_usage(self) -> None:
        inputs = {"input_tokens": 100, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 20}
        outputs = {"output_tokens": 15, "output_tokens_details": {"thinking_tokens": 5}}
        whole = parsed(self.ask(ANTHROPIC, COSTLY))["usage"]
        self.assertEqual(whole, whole | inputs | outputs)

        start, *_, delta, _stop = events(self.ask(ANTHROPIC_STREAM, COSTLY))
        opening = start["message"]["usage"]
        self.assertEqual(opening, opening | inputs | {"output_tokens": 1})
        self.assertEqual(delta["usage"], inputs | outputs)
        self.assertEqual(events(self.ask(ANTHROPIC_STREAM, "say hi"))[-2]["usage"], {"output_tokens": 10})

    def test_gemini_keeps_thoughts_apart_and_has_no_cache_writes(self) -> None:
        expected = {
            "promptTokenCount": 130,
            "cachedContentTokenCount": 30,
            "candidatesTokenCount": 10,
            "thoughtsTokenCount": 5,
            "totalTokenCount": 145,
        }
        self.assertEqual(parsed(self.ask(GEMINI, COSTLY))["usageMetadata"], expected)
        array = json.loads(text(self.ask(GEMINI_ARRAY, COSTLY)))
        for first, last in [events(self.ask(GEMINI_STREAM, COSTLY)), array]:
            self.assertEqual(first["usageMetadata"], {"promptTokenCount": 130, "totalTokenCount": 130})
            self.assertEqual(last["usageMetadata"], expected)


class ConversationTest(ProviderTest):
    def test_every_format_says_and_calls(self) -> None:
        for endpoint in ENDPOINTS:
            with self.subTest(endpoint):
                answer = text(self.ask(endpoint, "key\nbash true"))
                self.assertIn(f'"{KEY}"', answer)
                self.assertIn('"name": "bash"', answer)

    def test_every_format_reads_the_system_prompt_and_tool_results(self) -> None:
        prompt = "bash true\nsystem\nresults"
        user = {"role": "user", "content": prompt}
        anthropic_result = {"type": "tool_result", "content": [{"type": "text", "text": "found"}]}
        gemini_result = {"functionResponse": {"name": "bash", "response": {"content": "found"}}}
        bodies: dict[Endpoint, Json] = {
            CHAT: {
                "messages": [
                    {"role": "developer", "content": "rules"},
                    user,
                    {"role": "tool", "content": "found"},
                ]
            },
            RESPONSES: {
                "instructions": "rules",
                "input": [
                    {"role": "user", "content": [{"type": "input_text", "text": prompt}]},
                    {"type": "function_call", "name": "bash"},
                    {"type": "function_call_output", "output": "found"},
                ],
            },
            ANTHROPIC: {
                "system": [{"type": "text", "text": "rules"}],
                "messages": [user, {"role": "user", "content": [anthropic_result]}],
            },
            GEMINI: {
                "systemInstruction": {"parts": [{"text": "rules"}]},
                "contents": [
                    {"role": "user", "parts": [{"text": prompt}]},
                    {"role": "model", "parts": [{"functionCall": {"name": "bash"}}]},
                    {"role": "user", "parts": [gemini_result]},
                ],
            },
        }
        for endpoint, body in bodies.items():
            with self.subTest(endpoint):
                self.assertIn(json.dumps("rules\nfound"), text(self.post(endpoint, body)))

    def test_a_cut_comes_after_text_and_before_the_final_usage(self) -> None:
        for endpoint in ENDPOINTS:
            with self.subTest(endpoint):
                body = endpoint.body("think 7000\ncut") | {"stream_options": {"include_usage": True}}
                received = b""
                with self.assertRaises(CutShortError):
                    for piece in self.post(endpoint, body).body:
                        received += piece
                self.assertIn(CUT_TEXT.encode(), received)
                self.assertNotRegex(received, rb": 70[01]0\b")


class ErrorTest(ProviderTest):
    def test_a_rate_limit_has_each_apis_shape(self) -> None:
        for endpoint in ENDPOINTS:
            response = self.ask(endpoint, "fail 429 slow")
            self.assertEqual(response.status, 429, endpoint)
            self.assertEqual(response.headers["retry-after"], "1", endpoint)

        openai = self.ask(CHAT, "fail 429 slow")
        self.assertEqual(parsed(openai)["error"]["code"], "rate_limit_exceeded")
        self.assertEqual(openai.headers["x-ratelimit-remaining-requests"], "0")
        anthropic = self.ask(ANTHROPIC, "fail 429 slow")
        self.assertEqual(parsed(anthropic)["error"], {"type": "rate_limit_error", "message": "slow"})
        self.assertEqual(anthropic.headers["anthropic-ratelimit-requests-remaining"], "0")
        gemini = parsed(self.ask(GEMINI, "fail 429 slow"))
        self.assertEqual(gemini["error"]["status"], "RESOURCE_EXHAUSTED")
        self.assertEqual(json.loads(text(self.ask(GEMINI_ARRAY, "fail 429 slow"))), [gemini])

    def test_chat_outside_an_account_has_a_plain_error(self) -> None:
        error = parsed(self.ask(CHAT_STREAM, "fail 401 revoked", prefix=""))
        self.assertEqual(error, {"error": {"message": "revoked", "type": "scripted_error"}})

    def test_a_body_of_the_wrong_shape_is_refused(self) -> None:
        bodies: list[Any] = [None, [], {}, {"messages": [1], "input": [1], "contents": [1]}]
        for endpoint in ENDPOINTS:
            for body in bodies:
                self.assertEqual(self.post(endpoint, body).status, 400, (endpoint, body))

    def test_other_routes_are_not_found(self) -> None:
        for path in [
            "/",
            "/usage",
            "/v1/messages",
            "/v1beta/models/m:generateContent",
            "/accounts/t1/v1/files",
        ]:
            self.assertEqual(self.get(path, {}).status, 404, path)


class AccountTest(ProviderTest):
    def test_only_an_account_needs_its_key_and_a_wrong_one_is_quoted(self) -> None:
        for endpoint in ENDPOINTS:
            with self.subTest(endpoint):
                refused = self.ask(endpoint, "say hi", key="sk-scripted-t2")
                self.assertEqual(refused.status, 401)
                self.assertIn("sk-scripted-t2", text(refused))
                self.assertEqual(self.ask(endpoint, "say hi", key="any", prefix="").status, 200)
        self.assertEqual(self.used()["calls"], 0)

    def test_a_key_in_another_apis_header_is_refused(self) -> None:
        self.assertEqual(self.ask(Endpoint("/v1/messages", "x-goog-api-key"), "say hi").status, 401)
        self.assertEqual(self.ask(Endpoint("/v1/responses", "x-api-key"), "say hi").status, 401)

    def test_anthropic_takes_a_bearer_key_too_but_no_wrong_key_beside_the_right_one(self) -> None:
        self.assertEqual(self.ask(Endpoint("/v1/messages", "authorization"), "say hi").status, 200)
        both = {"x-api-key": KEY, "authorization": "Bearer placeholder"}
        self.assertEqual(self.get("/accounts/t1/v1/models", both).status, 401)

    def test_it_counts_what_was_answered(self) -> None:
        self.ask(CHAT_STREAM, COSTLY)
        self.ask(GEMINI, COSTLY)
        self.ask(ANTHROPIC, "cut")
        self.ask(ANTHROPIC, "fail 500 broken")
        expected = {
            "calls": 3,
            "inputTokens": 380,
            "outputTokens": 40,
            "cacheReadTokens": 60,
            "cacheWriteTokens": 20,
            "totalTokens": 420,
        }
        self.assertEqual(self.used(), expected)
        self.assertEqual(self.used("t2"), dict.fromkeys(expected, 0))

    def test_token_counts_and_model_lists_are_free(self) -> None:
        for endpoint, field in [
            (Endpoint("/v1/messages/count_tokens", "x-api-key"), "input_tokens"),
            (Endpoint("/v1/responses/input_tokens", "authorization"), "input_tokens"),
            (Endpoint("/v1beta/models/m:countTokens", "x-goog-api-key"), "totalTokens"),
        ]:
            self.assertEqual(parsed(self.ask(endpoint, "say hi"))[field], 100)
        for endpoint, path, field in [
            (CHAT, "/accounts/t1/v1/models", "object"),
            (ANTHROPIC, "/accounts/t1/v1/models?limit=5", "has_more"),
            (GEMINI, "/accounts/t1/v1beta/models", "models"),
            (GEMINI, "/accounts/t1/v1/models", "models"),
        ]:
            self.assertIn(field, parsed(self.get(path, endpoint.headers(KEY))))
            self.assertEqual(self.get(path, endpoint.headers("wrong")).status, 401)
        self.assertEqual(self.used()["calls"], 0)

    def test_the_account_charged_longest_ago_is_forgotten(self) -> None:
        accounts = Accounts(limit=2)
        for name in "abac":
            accounts.charge(name, Usage())
        self.assertEqual([accounts.usage(name)["calls"] for name in "abc"], [2, 0, 1])
