r"""Decides what the scripted model answers. It is not a real model: it follows directives.

The last user message holds one directive per line. They run in order, and other lines are ignored:

    write PATH TEXT...      call the write tool; the file holds exactly TEXT
    edit PATH OLD NEW       call the edit tool
    read PATH               call the read tool
    bash COMMAND...         call the bash tool
    task AGENT DIRECTIVE... call the task tool, which gives the directive to a subagent
    tool NAME JSON...       call the tool NAME, or else one whose name ends so, with those arguments
    plan [x] A [>] B [ ] C  call the todowrite tool, with steps that are done, in progress and pending
    also DIRECTIVE...       make that call in parallel with the one before it
    say TEXT...             answer with TEXT
    markdown TEXT...        answer with TEXT, in which \n starts a new line
    thought TEXT...         send TEXT as reasoning; only chat completions carry it
    recall                  answer with the earlier user messages, joined by " | "
    system                  answer with the system prompt
    results                 answer with the results of this turn's tool calls
    tools                   answer with the names of the tools on offer
    key                     answer with the key that the request carried
    stream                  send text slowly until the client goes away
    loop                    repeat this reply for ever, each time with another call of the bash tool
    cut                     send some text, then drop the connection before the final usage
    cache READ WRITE        add that many cached input tokens to this reply's usage
    think N                 add that many reasoning tokens to this reply's usage
    fail STATUS MESSAGE...  refuse the request with that HTTP status

The tools have opencode's names, which dialects.py translates for other agents.

A reply ends at a tool call, or at the last of several parallel ones. The tool results that follow the
user message tell how far the script has come, so nothing is kept between requests.
"""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

WORKSPACE = "/workspace"
DONE = "Done."
NO_SCRIPT = "This is ptyard's scripted test model, not a real one. It only follows directives such as `say`."
PLAN_STATUSES = {"x": "completed", ">": "in_progress", " ": "pending"}
PLAN_MARK = re.compile(r"\[([x> ])\]")

# In the form of OpenAI's chat completions, into which the other formats translate theirs.
Message = dict[str, Any]


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class Stream:
    pass


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Also:
    """It stands only in a script. In a reply it is a Call."""

    call: Call


@dataclass(frozen=True)
class Fail:
    status: int
    message: str


@dataclass(frozen=True)
class Loop:
    pass


@dataclass(frozen=True)
class Cut:
    pass


@dataclass(frozen=True)
class Cache:
    read: int
    write: int


@dataclass(frozen=True)
class Think:
    tokens: int


Step = Say | Thought | Stream | Call | Also | Fail | Loop | Cut | Cache | Think


def reply(messages: list[Message], key: str = "", tools: Sequence[str] = ()) -> list[Step]:
    """Returns the steps of the next reply. A failure is always the only one."""
    prompts = [index for index, message in enumerate(messages) if message.get("role") == "user"]
    if not prompts:
        return [Say(NO_SCRIPT)]
    *earlier, last = (text_of(messages[index]) for index in prompts)
    results = [text_of(message) for message in messages[prompts[-1] :] if message.get("role") == "tool"]
    system = [text_of(message) for message in messages if message.get("role") == "system"]
    quotes = {"recall": earlier, "system": system, "results": results, "key": [key], "tools": list(tools)}
    script = [step for line in last.splitlines() if (step := parse(line, quotes))]
    if not script:
        return [Say(NO_SCRIPT)]
    visible = [step for step in script if not isinstance(step, Cache | Think)]
    if not visible or not isinstance(visible[-1], Say):
        script.append(Say(DONE))

    steps = unanswered(split(script, len(results)), len(results))
    return next(([step] for step in steps if isinstance(step, Fail)), steps)


def split(script: list[Step], calls_made: int) -> list[list[Step]]:
    """Divides a script into replies. The last one answers every later request too."""
    replies: list[list[Step]] = [[]]
    for step in script:
        if isinstance(step, Loop):
            # opencode interrupts an agent that repeats the very same call.
            replies[-1].append(bash(f"echo loop {calls_made}"))
            break
        if isinstance(step, Also):
            follows_call = len(replies) > 1 and not replies[-1]
            if follows_call:
                replies.pop()
            step = step.call
        replies[-1].append(step)
        if isinstance(step, Cut):
            break
        if isinstance(step, Call):
            replies.append([])
    return replies


def unanswered(replies: list[list[Step]], results: int) -> list[Step]:
    """Returns the first reply whose calls do not all have a result."""
    calls = 0
    for steps in replies:
        calls += sum(isinstance(step, Call) for step in steps)
        if calls > results:
            return steps
    return replies[-1]


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "text")


def parse(line: str, quotes: dict[str, list[str]]) -> Step | None:
    match line.split():
        case ["write", path, *_]:
            return Call("write", {"filePath": resolve(path), "content": after(2, line)})
        case ["edit", path, old, new]:
            return Call("edit", {"filePath": resolve(path), "oldString": old, "newString": new})
        case ["read", path]:
            return Call("read", {"filePath": resolve(path)})
        case ["bash", _, *_]:
            return bash(after(1, line))
        case ["tool", ending, _, *_]:
            return Call(find_tool(ending, quotes["tools"]), json.loads(after(2, line)))
        case ["say", _, *_]:
            return Say(after(1, line))
        case ["markdown", _, *_]:
            return Say(after(1, line).replace(r"\n", "\n"))
        case ["thought", _, *_]:
            return Thought(after(1, line))
        case ["plan", *_] if PLAN_MARK.match(after(1, line)):
            return plan(after(1, line))
        case ["also", _, *_]:
            call = parse(after(1, line), quotes)
            return Also(call) if isinstance(call, Call) else None
        case ["task", agent, _, *_]:
            arguments = {"subagent_type": agent, "prompt": after(2, line), "description": "A scripted task"}
            return Call("task", arguments)
        case [word] if word in quotes:
            return Say(" | ".join(quotes[word]))
        case ["stream"]:
            return Stream()
        case ["loop"]:
            return Loop()
        case ["cut"]:
            return Cut()
        case ["cache", read, write] if read.isdecimal() and write.isdecimal():
            return Cache(int(read), int(write))
        case ["think", tokens] if tokens.isdecimal():
            return Think(int(tokens))
        case ["fail", status, *_] if status.isdecimal() and 400 <= int(status) <= 599:
            return Fail(int(status), after(2, line))
        case _:
            return None


def find_tool(ending: str, tools: list[str]) -> str:
    if ending in tools:
        return ending
    return next((name for name in tools if name.endswith(ending)), ending)


def bash(command: str) -> Call:
    return Call("bash", {"command": command, "description": "Run a scripted command"})


def plan(text: str) -> Call:
    _, *parts = PLAN_MARK.split(text)
    todos = [
        {"content": step.strip(), "status": PLAN_STATUSES[mark], "priority": "medium"}
        for mark, step in zip(parts[::2], parts[1::2], strict=True)
    ]
    return Call("todowrite", {"todos": todos})


def after(words: int, line: str) -> str:
    """Returns what follows the first words of a line, with its spacing intact."""
    return "".join(line.split(maxsplit=words)[words:])


def resolve(path: str) -> str:
    return posixpath.join(WORKSPACE, path)
