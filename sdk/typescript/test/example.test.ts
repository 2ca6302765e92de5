// The example of docs/guides/typescript.md, with checks between its lines.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, messageText, NotFoundError } from "@ptyard/sdk";
import { client, kubectl, namespace, opencode } from "./support/cluster.js";

const source = "import sys\nprint(sys.stdin.read().upper())\nprint('careful', file=sys.stderr)\nsys.exit(3)\n";
const data = "hello";

test("the guide's example works, and leaves no workspace", async () => {
  const setup = "mkdir app && python3 -m venv --without-pip app/.venv";
  const template = {
    apiVersion: "ptyard.dev/v1alpha1",
    kind: "WorkspaceTemplate",
    metadata: { name: "python" },
    spec: { workspace: { ...opencode({ edit: "Allow" }), setup } },
  };
  kubectl("create -f -", JSON.stringify(template));

  let name: string;
  {
    await using ws = await new Client({ namespace }).workspaces.create({ template: "python" });
    name = ws.name;

    await ws.files.write("main.py", source);
    const result = await ws.exec(["python3", "main.py"], { stdin: data });
    assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["HELLO\n", "careful\n", 3]);

    await ws.shell().run("cd app && source .venv/bin/activate");
    assert.equal((await ws.shell().run("command -v python3")).output.trim(), "/workspace/app/.venv/bin/python3");

    let said = "";
    for await (const event of await ws.conversation("fix").prompt("write fixed.txt yes\nsay Fixed.")) {
      said += messageText(event);
    }
    assert.equal(said, "Fixed.");
    assert.equal(await ws.files.readText("fixed.txt"), "yes");
  }
  await assert.rejects(client.workspaces.get(name), NotFoundError);
});
