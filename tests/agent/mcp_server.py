"""A small MCP server on stdio. Its one tool, `secret_word`, answers with the variable WORD."""

import json
import os
import sys
from typing import Any

METHOD_NOT_FOUND = -32601
TOOL = {
    "name": "secret_word",
    "description": "Tells the secret word.",
    "inputSchema": {"type": "object", "properties": {}},
}


def respond(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "words", "version": "1"}}
            return {"result": about | {"protocolVersion": params["protocolVersion"]}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [TOOL]}}
        case "tools/call" if params["name"] == TOOL["name"]:
            return {"result": {"content": [{"type": "text", "text": os.environ["WORD"]}]}}
        case _:
            return {"error": {"code": METHOD_NOT_FOUND, "message": f"cannot serve {method}"}}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        response = respond(message["method"], message.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | response), flush=True)
