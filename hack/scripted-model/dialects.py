"""Turns the script's tool calls, which have opencode's names, into those of the agent that asks."""

from collections.abc import Callable

from script import Call, Step
from wire import Json

Dialect = Callable[[Call], Call]


def claude(call: Call) -> Call:
    given = call.arguments
    match call.tool:
        case "bash":
            return Call("Bash", given)
        case "read":
            return Call("Read", {"file_path": given["filePath"]})
        case "write":
            return Call("Write", {"file_path": given["filePath"], "content": given["content"]})
        case _:
            return call


def codex(call: Call) -> Call:
    """It reads with commands, and takes a command that is only a patch for an edit."""
    given = call.arguments
    match call.tool:
        case "bash":
            command = given["command"]
        case "read":
            command = f"cat {given['filePath']}"
        case "write":
            patch = f"*** Begin Patch\n*** Add File: {given['filePath']}\n+{given['content']}\n*** End Patch"
            command = f"apply_patch <<'END'\n{patch}\nEND"
        case _:
            return call
    return Call("exec_command", {"cmd": command})


def gemini(call: Call) -> Call:
    given = call.arguments
    match call.tool:
        case "bash":
            return Call("run_shell_command", given)
        case "read":
            return Call("read_file", {"file_path": given["filePath"]})
        case "write":
            return Call("write_file", {"file_path": given["filePath"], "content": given["content"]})
        case _:
            return call


# Each agent is known by any one of these, since a mode or a policy may hide the others.
DIALECTS: list[tuple[set[str], Dialect]] = [
    ({"Bash", "Read", "Write"}, claude),
    ({"exec_command", "update_plan"}, codex),
    ({"run_shell_command", "read_file", "write_file"}, gemini),
]


def offered_tools(body: Json) -> list[str]:
    """Returns the names of a request's tools, in any format. One in a namespace is NAMESPACE.NAME."""
    names: list[str] = []
    for tool in body.get("tools") or []:
        if "functionDeclarations" in tool:
            names.extend(function["name"] for function in tool["functionDeclarations"])
        elif tool.get("type") == "namespace":
            names.extend(f"{tool['name']}.{function['name']}" for function in tool["tools"])
        else:
            names.append(tool.get("function", tool).get("name") or tool.get("type", ""))
    return names


def translate(steps: list[Step], tools: list[str]) -> list[Step]:
    for known, dialect in DIALECTS:
        if known.intersection(tools):
            return [dialect(step) if isinstance(step, Call) else step for step in steps]
    return steps
