"""Runs Schemathesis against the gateway. `hack/test-api` creates objects.yaml and sets the environment.

Left alone, generated calls would name only objects that do not exist, run random text in a shell and wait
for hours. So each is changed just before it is sent: `aim` points it at an object, `disarm` takes out what
could run, and `bound` makes it answer soon. Values of the wrong type or range stay, to be refused.
"""

import os
import sys
import time
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from typing import Any

import requests
import schemathesis
import schemathesis.cli
from schemathesis import Case, HookContext, Response
from schemathesis.core import NOT_SET

HERE = Path(__file__).parent
NAMESPACE = os.environ["NAMESPACE"]
API = f"{os.environ['GATEWAY']}/apis/connect.ptyard.dev/v1alpha1/namespaces/{NAMESPACE}"

ECHO, FINISHED, ASK, BUSY = "demo.echo", "demo.finished", "demo.ask", "demo.busy"
# By the start of a route; the first match counts. The first name is the likeliest.
TARGETS = {
    "shells/exec/run": ["demo.bash", ECHO, FINISHED],
    "shells/exec/send": [ECHO, FINISHED],
    "shells/exec/step": [ECHO, FINISHED],
    "shells/exec/cancel": ["demo.bash", FINISHED],
    "shells/exec/stop": ["demo.doomed", FINISHED],
    "shells": [ECHO, "demo.bash", FINISHED],
    "agentsessions/exec/permission": [ASK, "demo.talk"],
    "agentsessions/exec/interrupt": [BUSY, "demo.talk"],
    "agentsessions": ["demo.talk"],
    "agenttasks": ["task"],
    "workspaces": ["demo", "suspended"],
}
EXISTING = {name for names in TARGETS.values() for name in names}
COMMANDS = ["", "true", "false", "echo héllo", r"printf '\033[1mbold\377'", "seq 20000", "if"]
DIRECTIVES = ["say hello", "grow 3", "error on purpose", "no-such-directive"]
PLACES = ["", "/file", "/file", "/file", "/new", "/new", "/file/below", "/" + "long" * 70]
MODES = ["0644", "755", "0"]
RANGES = ["bytes=0-3", "bytes=-2", "bytes=4-", "bytes=99-"]

WAITS = {
    "shells/exec/run": ["timeoutMs"],
    "shells/exec/send": ["waitMs"],
    "shells/exec/step": ["timeoutMs"],
    "shells/exec/wait": ["timeoutMs"],
    "agentsessions/exec/wait": ["timeoutMs"],
    "workspaces/exec/command": ["timeoutMs"],
}
SHORT_WAIT_MS = 20
# A run answers as soon as its command ends, and the shell is busy until then.
RUN_WAIT_MS = 5000
LONGEST_WAIT_MS = 24 * 3600 * 1000

session = requests.Session()
session.trust_env = False
session.verify = os.environ["GATEWAY_CA"]
session.headers["Authorization"] = f"Bearer {os.environ['TOKEN']}"
statuses: defaultdict[str, Counter[int]] = defaultdict(Counter)


def call(method: str, route: str, **options: object) -> dict[str, Any]:
    """A call of the test's own, which must succeed."""
    response = session.request(method, f"{API}/{route}", timeout=30, **options)  # type: ignore[arg-type]
    assert response.ok, f"{method} {route}: {response.text}"
    answer: dict[str, Any] = response.json()
    return answer


def route_of(case: Case[Any]) -> str:
    """Such as `shells/exec/run`."""
    return case.path.split("{namespace}/")[1].replace("/{name}", "")


def aim(case: Case[Any], route: str, dice: Random) -> None:
    """Most calls go to a real object. The others keep a generated name, or a generated namespace too."""
    path = case.path_parameters
    luck = dice.random()
    if luck > 0.05:
        path["namespace"] = NAMESPACE
    if luck > 0.15 or str(path.get("name")) in EXISTING:
        names = next(names for start, names in TARGETS.items() if route.startswith(start))
        path["name"] = dice.choice(names) if dice.random() < 0.4 else names[0]
    # A generated session id is never the right one, and would hide what the other fields do.
    for part in (case.query, case.body):
        if isinstance(part, dict) and isinstance(part.get("sessionId"), str) and dice.random() < 0.7:
            del part["sessionId"]
    if "path" in path and dice.random() < 0.6:
        aim_at_file(case, dice)
    # Generated paths must stay in /workspace, where nothing depends on them.
    if case.query.get("root") in ("home", "fs") and case.method.upper() not in ("GET", "HEAD"):
        case.query["root"] = "workspace"
    if route == "workspaces/exec/command/cancel" and isinstance(case.body, dict) and dice.random() < 0.5:
        case.body["id"] = "ended"
        call("POST", "workspaces/demo/exec/command", json={"shell": "", "id": "ended"})
    if route == "workspaces/exec/agent/start" and dice.random() < 0.5:
        call("POST", "workspaces/demo/exec/agent/stop")
    if route == "agentsessions/exec/undo" and isinstance(case.body, dict) and dice.random() < 0.5:
        case.body.pop("turn", None)
        turn = call("POST", "agentsessions/demo.talk/exec/prompt", json={"text": "sh echo line >>undone"})
        call("POST", "agentsessions/demo.talk/exec/wait", json={"id": turn["id"]})
    if path.get("name") == BUSY and isinstance(case.body, dict) and dice.random() < 0.5:
        case.body["id"] = running_command()
    if path.get("name") == ASK and isinstance(case.body, dict) and dice.random() < 0.5:
        case.body["id"] = pending_permission()
        if dice.random() < 0.7:
            case.body["optionId"] = dice.choice(["once", "no"])


def aim_at_file(case: Case[Any], dice: Random) -> None:
    """Each call gets a new folder, since an earlier one may have moved or deleted its own."""
    folder = f"made/{case.id}"
    entry = call("PUT", f"workspaces/demo/proxy/files/{folder}/file", data=b"some text")
    case.path_parameters["path"] = folder + dice.choice(PLACES)
    for name, value in {"mode": dice.choice(MODES), "to": folder + dice.choice(PLACES)}.items():
        if name in case.query and dice.random() < 0.7:
            case.query[name] = value
    for header, value in {
        "If-Match": entry["etag"],
        "If-None-Match": "*",
        "Range": dice.choice(RANGES),
    }.items():
        if header in case.headers and dice.random() < 0.8:
            del case.headers[header]
            if dice.random() < 0.5:
                case.headers[header] = value


def pending_permission() -> str:
    deadline = time.monotonic() + 30
    status = f"agentsessions/{ASK}/log/status"
    if not call("GET", status)["pendingPermissions"]:
        call("POST", f"agentsessions/{ASK}/exec/prompt", json={"text": "ask execute"})
    while not (pending := call("GET", status)["pendingPermissions"]):
        assert time.monotonic() < deadline, "the agent asked for no permission"
        call("POST", f"agentsessions/{ASK}/exec/wait", json={"timeoutMs": SHORT_WAIT_MS})
    return str(pending[0]["id"])


def running_command() -> str:
    deadline = time.monotonic() + 30
    log = f"agentsessions/{BUSY}/log/commands"
    if not call("GET", log)["running"]:
        call("POST", f"agentsessions/{BUSY}/exec/prompt", json={"text": "terminal sleep 3600"})
    while not (running := call("GET", log)["running"]):
        assert time.monotonic() < deadline, "the agent ran no command"
        for permission in call("GET", f"agentsessions/{BUSY}/log/status")["pendingPermissions"]:
            decision = {"id": permission["id"], "optionId": permission["options"][0]["optionId"]}
            call("POST", f"agentsessions/{BUSY}/exec/permission", json=decision)
        call("POST", f"agentsessions/{BUSY}/exec/wait", json={"timeoutMs": SHORT_WAIT_MS})
    return str(running[0]["id"])


def disarm(case: Case[Any], route: str, dice: Random) -> None:
    """Generated text reaches only `cat`, a file that nothing runs, and the scripted agent's `say`."""
    if "/exec/" not in route or case.body is NOT_SET:
        return
    body = case.body
    if not isinstance(body, dict):
        # A list could be read as the fields in their order, and raw bytes could spell anything.
        if not isinstance(body, str | int | float | None):
            case.body = []
        return
    if route == "workspaces/exec/command":
        disarm_command(body, dice)
    elif isinstance(body.get("command"), str):
        body["command"] = dice.choice(COMMANDS)
    if not isinstance(text := body.get("text"), str):
        return
    if route == "agentsessions/exec/prompt":
        body["text"] = dice.choice([*DIRECTIVES, "say " + text.replace("\n", " ")])
    elif case.path_parameters.get("name") != ECHO:
        body["text"] = ""


def disarm_command(body: dict[str, Any], dice: Random) -> None:
    """A variable such as BASH_ENV could run something too, so generated ones reach only `cat` and `echo`."""
    if isinstance(body.get("shell"), str):
        body["shell"] = dice.choice(COMMANDS)
        body.pop("env", None)
    if isinstance(body.get("command"), list):
        body["command"] = dice.choice([["cat"], ["echo", *body["command"]], ["no-such-program"]])
    if isinstance(body.get("env"), dict):
        body["env"] = {f"X{name}": value for name, value in body["env"].items()}
    if body.get("shell") is None and body.get("command") is None and dice.random() < 0.7:
        body["command"] = ["cat"]


def bound(case: Case[Any], route: str) -> None:
    # Only the log of a session that has ended has an end to follow to.
    if "true" in str(case.query.get("follow")).lower() and case.path_parameters.get("name") != FINISHED:
        case.query["follow"] = "false"
    if case.query.get("op") == "watch":
        case.query["op"] = "list"
    # The whole file system takes long to walk.
    if case.query.get("root") == "fs" and not str(case.path_parameters.get("path", "")).strip("/"):
        case.path_parameters["path"] = "etc"
    for field in WAITS.get(route, []):
        if case.body is NOT_SET:
            case.body, case.media_type = {}, "application/json"
        if not isinstance(case.body, dict):
            continue
        longest = RUN_WAIT_MS if route in ("shells/exec/run", "workspaces/exec/command") else SHORT_WAIT_MS
        given = case.body.get(field)
        if given is None or (isinstance(given, int | float) and longest < given <= LONGEST_WAIT_MS):
            case.body[field] = longest


@schemathesis.hook
def before_call(_context: HookContext, case: Case[Any], _options: dict[str, Any]) -> None:
    route = route_of(case)
    # Generated cases can share their parts.
    case.path_parameters, case.query = dict(case.path_parameters), dict(case.query)
    case.headers = case.headers.copy()
    if isinstance(case.body, dict):
        case.body = dict(case.body)
    # The same generated call is always changed in the same way, so that a seed repeats a run.
    generated = (case.method, route, case.path_parameters, case.query, case.body is NOT_SET or case.body)
    dice = Random(zlib.crc32(ascii((generated, case.headers.get("Range"))).encode()))
    aim(case, route, dice)
    disarm(case, route, dice)
    bound(case, route)


@schemathesis.hook
def after_call(_context: HookContext, case: Case[Any], response: Response) -> None:
    statuses[f"{case.operation.method.upper()} {route_of(case)}"][response.status_code] += 1


def main() -> None:
    config, document = HERE / "schemathesis.toml", HERE.parent.parent / "docs/openapi.json"
    code: object = 1
    try:
        schemathesis.cli.schemathesis(["--config-file", str(config), "run", str(document), *sys.argv[1:]])
    except SystemExit as stop:
        code = stop.code
    for operation, counts in sorted(statuses.items()):
        print(f"{operation:44}", *(f"{status}:{count}" for status, count in sorted(counts.items())))
    # Errors alone would pass every check, and show nothing about an operation's answers.
    unreached = [operation for operation, counts in statuses.items() if not counts[200]]
    if unreached or not statuses:
        sys.exit(f"No call succeeded for: {', '.join(unreached) or 'any operation'}")
    sys.exit(1 if code else 0)


if __name__ == "__main__":
    main()
