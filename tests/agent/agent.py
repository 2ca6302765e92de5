"""A scripted ACP agent (protocol version 1, on stdio) that misbehaves on request.

Usage: agent.py [--noisy] [--load] [--fail-start] [--prose]

A prompt holds one directive per line: see the `do_` methods of `Turn`. Tests pass this file's text to
`python3 -c`, so it must stay one file that needs only the standard library.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002

LATE_SECONDS = 0.2
SPLIT_PAUSE_SECONDS = 0.001
GATE_POLL_SECONDS = 0.01
GROW_LINE_BYTES = 100

UNKNOWN_FIELD = {"xScripted": True}
END_TURN = {"stopReason": "end_turn", "usage": {"inputTokens": 3, "outputTokens": 2, "totalTokens": 5}}
PERMISSION_OPTIONS = [
    {"optionId": "once", "name": "Allow once", "kind": "allow_once"},
    {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
    {"optionId": "no", "name": "Reject", "kind": "reject_once"},
]

Json = dict[str, Any]


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Client:
    """The other end of stdio. Any thread may use it."""

    def __init__(self) -> None:
        self._stdout_lock = threading.Lock()
        self._ids = itertools.count()
        # Answered requests stay here, so that a second answer is recognized.
        self._requests: dict[int, tuple[str, Future[Json]]] = {}

    def write_line(self, line: bytes, *, split: bool = False) -> None:
        line += b"\n"
        # When splitting, each byte of a multi-byte character goes alone.
        pieces = re.findall(rb"[\x00-\x7f]{1,5}|[\x80-\xff]", line) if split else [line]
        with self._stdout_lock:
            for piece in pieces:
                try:
                    sys.stdout.buffer.write(piece)
                    sys.stdout.buffer.flush()
                except BrokenPipeError:
                    os._exit(0)
                if split:
                    time.sleep(SPLIT_PAUSE_SECONDS)

    def send(self, message: Json, *, split: bool = False) -> None:
        self.write_line(to_json({"jsonrpc": "2.0", **message}).encode(errors="backslashreplace"), split=split)

    def send_error(self, request_id: object, error: RpcError) -> None:
        self.send({"id": request_id, "error": {"code": error.code, "message": error.message}})

    def update(self, session_id: str, kind: str, fields: Json, *, split: bool = False) -> None:
        params = {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}
        self.send({"method": "session/update", "params": params}, split=split)

    def say(self, session_id: str, text: str, *, split: bool = False) -> None:
        fields = {"content": text_block(text), **UNKNOWN_FIELD}
        self.update(session_id, "agent_message_chunk", fields, split=split)

    def request(self, session_id: str, method: str, params: Json) -> Json:
        """Sends a request and waits for the whole response, which has a `result` or an `error`."""
        request_id = next(self._ids)
        response: Future[Json] = Future()
        self._requests[request_id] = (session_id, response)
        self.send({"id": request_id, "method": method, "params": {"sessionId": session_id, **params}})
        return response.result()

    def on_response(self, message: Json) -> None:
        if message.get("id") not in self._requests:
            print(f"response to no request: {to_json(message)}", file=sys.stderr)
            return
        session_id, response = self._requests[message["id"]]
        if response.done():
            self.say(session_id, "duplicate answer")
        else:
            response.set_result(message)


@dataclass
class Session:
    id: str
    cwd: str
    prompts: list[str] = field(default_factory=list)
    # One for each turn since the last cancel.
    cancellations: list[threading.Event] = field(default_factory=list)


class Turn:
    """One prompt. The directive `some-name ARGUMENT` is the method `do_some_name`."""

    def __init__(self, client: Client, session: Session, capabilities: object, *, prose: bool) -> None:
        self.cancelled = threading.Event()
        self._client = client
        self._session = session
        self._capabilities = capabilities
        self._prose = prose
        self._earlier_prompts = list(session.prompts)
        self._late_texts: list[str] = []

    def run(self, request_id: object, prompt: str) -> None:
        try:
            for line in prompt.split("\n"):
                if line.strip():
                    self._perform(line.lstrip())
        except RpcError as error:
            self._client.send_error(request_id, error)
        else:
            self._client.send({"id": request_id, "result": END_TURN})
        if self._late_texts:
            time.sleep(LATE_SECONDS)
        for text in self._late_texts:
            self._say(text)

    def _perform(self, line: str) -> None:
        name, _, argument = line.partition(" ")
        directive = getattr(self, "do_" + name.replace("-", "_"), None)
        if directive is None and self._prose:
            return
        if directive is None:
            raise RpcError(INVALID_PARAMS, f"unknown directive: {name}")
        try:
            directive(argument)
        except (KeyError, OSError, TypeError, ValueError) as error:
            raise RpcError(INTERNAL_ERROR, f"directive {name} failed: {error!r}") from error

    def _say(self, text: str) -> None:
        self._client.say(self._session.id, text)

    def _request(self, method: str, params: Json, *, explain: bool = False) -> Json | None:
        """Returns the response if it is a success. Otherwise says the error and returns None."""
        response = self._client.request(self._session.id, method, params)
        if "error" not in response:
            return response
        error = response["error"]
        self._say(f"error {error['code']}" + (f": {error['message']}" if explain else ""))
        return None

    def _start_tool_call(self, kind: str, status: str) -> Json:
        call = {
            "toolCallId": f"call-{uuid.uuid4().hex[:12]}",
            "title": f"scripted {kind}",
            "kind": kind,
            "status": status,
        }
        self._client.update(self._session.id, "tool_call", call)
        return call

    def do_say(self, text: str) -> None:
        """Sends a message chunk."""
        self._say(text)

    def do_split(self, text: str) -> None:
        """Sends a message chunk a few bytes at a time."""
        self._client.say(self._session.id, text, split=True)

    def do_garbage(self, _: str) -> None:
        """Writes three lines that are not messages."""
        for line in (b"scripted garbage: not JSON", b"[1,2,3]", b"scripted garbage: \xff\xfe\xc3("):
            self._client.write_line(line)

    def do_big(self, count: str) -> None:
        """Sends one chunk of that many characters."""
        self._say("x" * int(count))

    def do_lines(self, count: str) -> None:
        """Sends one chunk of that many lines of 100 bytes."""
        self._say(("x" * 99 + "\n") * int(count))

    def do_dense(self, count: str) -> None:
        """Sends an update that holds a list of that many numbers."""
        self._client.update(self._session.id, "scripted_numbers", {"numbers": [0] * int(count)})

    def do_tool_call(self, _: str) -> None:
        """Reports a tool call that has ended."""
        self._start_tool_call("other", "completed")

    def do_late(self, text: str) -> None:
        """Sends a chunk some time after the turn's response."""
        self._late_texts.append(text)

    def do_stall(self, _: str) -> None:
        """Starts a tool call, then goes silent for ever, cancelled or not."""
        self._start_tool_call("other", "in_progress")
        threading.Event().wait()

    def do_until_cancel(self, _: str) -> None:
        """Waits for a cancel, then carries on as if there had been none."""
        self._say("waiting")
        self.cancelled.wait()

    def do_gate(self, path: str) -> None:
        """Waits until the file exists."""
        while not Path(path).exists():
            time.sleep(GATE_POLL_SECONDS)

    def do_append(self, argument: str) -> None:
        """`append PATH TEXT` adds a line to a file, as evidence that the prompt arrived."""
        path, _, text = argument.partition(" ")
        with Path(path).open("a") as file:
            file.write(text + "\n")

    def do_sh(self, script: str) -> None:
        """Runs a shell script by itself, in the session's directory."""
        command = ["sh", "-ec", script]
        ran = subprocess.run(
            command, cwd=self._session.cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False
        )
        if ran.returncode:
            raise RpcError(INTERNAL_ERROR, "the script failed")

    def do_shell(self, line: str) -> None:
        """Runs a command as opencode's bash tool does, and says its exit code and its output."""
        call = {"toolCallId": self._start_tool_call("execute", "pending")["toolCallId"]}
        self._client.update(self._session.id, "tool_call_update", {**call, "rawInput": {"command": line}})
        ran = subprocess.run(
            [os.environ["SHELL"], "-c", line],
            cwd=self._session.cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
            check=False,
        )
        self._client.update(self._session.id, "tool_call_update", {**call, "status": "completed"})
        self._say(f"{ran.returncode} {(ran.stdout + ran.stderr).decode(errors='backslashreplace')}")

    def do_die(self, code: str) -> None:
        """Exits in the middle of the turn."""
        print("last words", file=sys.stderr, flush=True)
        os._exit(int(code))

    def do_error(self, message: str) -> None:
        """Fails the prompt."""
        raise RpcError(INTERNAL_ERROR, message)

    def do_ask(self, kind: str) -> None:
        """Asks permission for a tool call of that kind, and says the answer."""
        params = {"toolCall": self._start_tool_call(kind, "pending"), "options": PERMISSION_OPTIONS}
        if response := self._request("session/request_permission", params):
            outcome = response["result"]["outcome"]
            answer = outcome["optionId"] if outcome["outcome"] == "selected" else outcome["outcome"]
            self._say(f"answer: {answer}")

    def do_ask_many(self, count: str) -> None:
        """Asks that many permissions at once, and waits for every answer."""
        askers = [threading.Thread(target=self.do_ask, args=("edit",)) for _ in range(int(count))]
        for asker in askers:
            asker.start()
        for asker in askers:
            asker.join()

    def do_shout(self, count: str) -> None:
        """Writes that many lines of 100 bytes to stderr."""
        for number in range(int(count)):
            print(f"{number:099}", file=sys.stderr)

    def do_read(self, argument: str) -> None:
        """`read PATH [LINE LIMIT]` says a file's content, as the client reads it."""
        path, *numbers = argument.split()
        params = {"path": path, **dict(zip(("line", "limit"), map(int, numbers), strict=False))}
        if response := self._request("fs/read_text_file", params, explain=True):
            self._say(response["result"]["content"])

    def do_write(self, argument: str) -> None:
        """`write PATH TEXT` has the client write a file."""
        path, _, content = argument.partition(" ")
        if self._request("fs/write_text_file", {"path": path, "content": content}, explain=True):
            self._say("written")

    def _create_terminal(self, command: str) -> Json | None:
        """Takes a command line, or the parameters as JSON. Returns those that name the terminal."""
        params = json.loads(command) if command.startswith("{") else {"command": command}
        response = self._request("terminal/create", params, explain=True)
        return {"terminalId": response["result"]["terminalId"]} if response else None

    def _finish_terminal(self, terminal: Json) -> None:
        call = {"toolCallId": self._start_tool_call("execute", "in_progress")["toolCallId"]}
        content = [{"type": "terminal", **terminal}]
        self._client.update(self._session.id, "tool_call_update", {**call, "content": content})

        self._request("terminal/wait_for_exit", terminal)
        output = self._request("terminal/output", terminal)
        self._request("terminal/release", terminal)
        self._client.update(self._session.id, "tool_call_update", {**call, "status": "completed"})
        if output:
            self._say(to_json(output["result"]))

    def do_terminal(self, command: str) -> None:
        """Runs a command in a terminal of the client's, and says the last answer to `terminal/output`."""
        if terminal := self._create_terminal(command):
            self._finish_terminal(terminal)

    def do_terminal_kill(self, argument: str) -> None:
        """`terminal-kill PATH COMMAND` does the same, and kills the command once the file exists."""
        path, _, command = argument.partition(" ")
        if terminal := self._create_terminal(command):
            self.do_gate(path)
            self._request("terminal/kill", terminal)
            self._finish_terminal(terminal)

    def do_terminal_leave(self, command: str) -> None:
        """Starts a command in a terminal, and leaves it running."""
        self._create_terminal(command)

    def do_call(self, method: str) -> None:
        """Sends any request, and says its result."""
        if response := self._request(method, {}):
            self._say(to_json(response["result"]))

    def do_notify(self, method: str) -> None:
        """Sends any notification."""
        self._client.send({"method": method, "params": {"sessionId": self._session.id, "n": 1}})

    def do_notify_big(self, count: str) -> None:
        """Sends a notification with a text of that many characters."""
        self._client.send(
            {"method": "_test/big", "params": {"sessionId": self._session.id, "text": "x" * int(count)}}
        )

    def do_grow(self, count: str) -> None:
        """Reports a command's output as that many snapshots, each a line longer than the last."""
        call_id = self._start_tool_call("execute", "pending")["toolCallId"]

        def report(status: str, text: str) -> None:
            content = [{"type": "content", "content": text_block(text)}]
            fields = {"toolCallId": call_id, "status": status, "content": content}
            self._client.update(self._session.id, "tool_call_update", fields)

        output = ""
        for number in range(1, int(count) + 1):
            output += f"line {number} ".ljust(GROW_LINE_BYTES - 1, ".") + "\n"
            report("in_progress", output)
        report("completed", output)

    def do_capabilities(self, _: str) -> None:
        """Says the capabilities that the client announced."""
        self._say(to_json(self._capabilities))

    def do_cwd(self, _: str) -> None:
        """Says the session's directory."""
        self._say(self._session.cwd)

    def do_recall(self, _: str) -> None:
        """Says the session's earlier prompts."""
        self._say(" | ".join(self._earlier_prompts))

    def do_pid(self, _: str) -> None:
        """Says this process's id."""
        self._say(str(os.getpid()))


class Agent:
    """Handles the client's messages in order, and gives each prompt a thread."""

    def __init__(self, *, noisy: bool, prose: bool, store: Path | None) -> None:
        self._noisy = noisy
        self._prose = prose
        self._store = store
        self._client = Client()
        self._sessions: dict[str, Session] = {}
        self._capabilities: object = None

    def handle(self, message: Json) -> None:
        params: Any = message.get("params")
        if "method" not in message:
            self._client.on_response(message)
        elif "id" in message:
            try:
                self._on_request(message["id"], message["method"], params)
            except RpcError as error:
                self._client.send_error(message["id"], error)
            except (KeyError, TypeError) as error:
                self._client.send_error(message["id"], RpcError(INVALID_PARAMS, f"invalid params: {error!r}"))
        elif message["method"] == "session/cancel" and (session := self._sessions.get(params["sessionId"])):
            while session.cancellations:
                session.cancellations.pop().set()

    def _on_request(self, request_id: object, method: str, params: Json) -> None:
        if method == "session/prompt":
            self._start_turn(request_id, params)
            return
        if method == "initialize":
            result = self._initialize(params)
        elif method == "session/new":
            result = self._new_session(params)
        elif method == "session/load" and self._store:
            result = self._load_session(self._store, params)
        elif method == "_test/ignore":
            return
        elif method == "_test/echo":
            result = {"echo": params}
        else:
            raise RpcError(METHOD_NOT_FOUND, f"method not found: {method}")
        self._client.send({"id": request_id, "result": result})

    def _initialize(self, params: Json) -> Json:
        self._capabilities = params.get("clientCapabilities")
        if self._noisy:
            self._client.write_line(b"scripted agent starting")
        return {
            "protocolVersion": 1,
            "agentCapabilities": {"loadSession": self._store is not None},
            "agentInfo": {"name": "scripted", "version": "0"},
            "authMethods": [],
            **UNKNOWN_FIELD,
        }

    def _new_session(self, params: Json) -> Json:
        session = Session(f"scripted-{uuid.uuid4().hex[:12]}", params["cwd"])
        self._sessions[session.id] = session
        self._save(session)
        return {"sessionId": session.id, **UNKNOWN_FIELD}

    def _load_session(self, store: Path, params: Json) -> Json:
        session_id = params["sessionId"]
        try:
            prompts = json.loads((store / f"{session_id}.json").read_bytes())
        except FileNotFoundError:
            raise RpcError(RESOURCE_NOT_FOUND, f"unknown session: {session_id}") from None
        self._sessions.setdefault(session_id, Session(session_id, params["cwd"], prompts))
        for prompt in prompts:
            self._client.update(session_id, "user_message_chunk", {"content": text_block(prompt)})
        return {}

    def _start_turn(self, request_id: object, params: Json) -> None:
        session = self._sessions.get(params["sessionId"])
        if session is None:
            raise RpcError(RESOURCE_NOT_FOUND, f"unknown session: {params['sessionId']}")
        prompt = "\n".join(block["text"] for block in params["prompt"] if block["type"] == "text")
        turn = Turn(self._client, session, self._capabilities, prose=self._prose)
        session.cancellations.append(turn.cancelled)
        session.prompts.append(prompt)
        self._save(session)
        threading.Thread(target=turn.run, args=(request_id, prompt), daemon=True).start()

    def _save(self, session: Session) -> None:
        if self._store is None:
            return
        self._store.mkdir(parents=True, exist_ok=True)
        # Tests kill the agent at any moment, which must not leave half a file.
        draft = self._store / f"{session.id}.draft"
        draft.write_text(json.dumps(session.prompts))
        draft.replace(self._store / f"{session.id}.json")


def main() -> None:
    parser = argparse.ArgumentParser(prog="agent.py")
    parser.add_argument("--noisy", action="store_true", help="print a plain line before the initialize reply")
    parser.add_argument("--load", action="store_true", help="keep prompts under HOME, and offer session/load")
    parser.add_argument("--fail-start", action="store_true", help="exit at once with code 7")
    parser.add_argument(
        "--prose", action="store_true", help="ignore the lines of a prompt that are no directive"
    )
    flags = parser.parse_args()
    if flags.fail_start:
        print("cannot start: scripted failure", file=sys.stderr)
        sys.exit(7)

    store = Path.home() / ".scripted-agent" if flags.load else None
    agent = Agent(noisy=flags.noisy, prose=flags.prose, store=store)
    for line in sys.stdin.buffer:
        if line.strip():
            agent.handle(json.loads(line))
    # An orderly shutdown aborts if a turn's thread is holding stdout.
    os._exit(0)


if __name__ == "__main__":
    main()
