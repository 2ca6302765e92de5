import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { WorkspaceSpec, WorkspaceStatus } from "@ptyard/sdk/web";
import { errorFromResponse } from "../../sdk/typescript/src/errors";
import type { AgentSession, Shell } from "../src/api/resources";
import { ofDeleting, ofLosingPod, ofSuspending } from "../src/workspace/consequences";
import { draftsOf } from "../src/workspace/drafts";
import { isPreviewsOff } from "../src/workspace/preview-failure";
import { retainedVolumes } from "../src/workspace/retained";
import { diagnose, failedRepository } from "../src/workspace/setup-failure";
import { tally } from "../src/workspace/tally";
import { conditionOf, metadata, subjectWith, workspaceWith } from "./workspace-samples";

const NO_CLAIM = { volumeClaim: undefined };
const TERMINATING = { conditions: [conditionOf("VolumeLost", "ClaimTerminating")] };
const ARCHIVED = { conditions: [conditionOf("Archived", "Collecting")] };

test("deleting says what becomes of the files", () => {
  const cases: [WorkspaceSpec, WorkspaceStatus, "lost" | "kept", RegExp][] = [
    [{}, {}, "kept", /volume ws-demo stays.*named demo uses it again/],
    [{ storage: { whenDeleted: "Delete" } }, {}, "lost", /^The volume ws-demo.*workspace's settings say/],
    [{ template: "throwaway" }, {}, "lost", /^The volume ws-demo.*the template throwaway says/],
    [{ template: "throwaway", storage: { size: "1Gi" } }, {}, "lost", /the template throwaway says/],
    [{ template: "throwaway", storage: { whenDeleted: "Retain" } }, {}, "kept", /stays/],
    [{ template: "throwaway", storage: { existingClaim: "mine" } }, { volumeClaim: "mine" }, "kept", /never deletes/],
    [{ template: "throwaway" }, { volumeClaim: "mine", existingClaimUid: "2" }, "kept", /never deletes/],
    [{ template: "missing" }, {}, "lost", /^Possibly.*template missing/],
    [{ template: "missing", storage: { whenDeleted: "Delete" } }, {}, "lost", /^The volume/],
    [{ storage: { whenDeleted: "Retain" } }, { observedGeneration: 0 }, "lost", /^Possibly.*recent change/],
    [{}, { conditions: [conditionOf("Stalled", "InvalidBudget")] }, "lost", /^Possibly.*recent change/],
    [{ storage: { ephemeral: true } }, NO_CLAIM, "lost", /All its files, because it has no volume/],
    // The template has changed since the pod was made.
    [{ template: "throwaway" }, NO_CLAIM, "lost", /it has no volume/],
    [{ template: "volatile" }, {}, "kept", /stays/],
    [{}, TERMINATING, "lost", /is being deleted/],
  ];
  for (const [spec, status, fate, pattern] of cases) {
    const consequences = ofDeleting(subjectWith(spec, status));
    assert.match(consequences[fate][0] ?? "", pattern, JSON.stringify(spec));

    const others = consequences[fate === "lost" ? "kept" : "lost"];
    assert.doesNotMatch(others.join(" "), /files/, JSON.stringify(spec));
  }
});

test("a claim that could be read settles what the spec leaves open", () => {
  assert.match(ofDeleting(subjectWith({}, {}, { ownsClaim: true })).lost[0] ?? "", /^The volume ws-demo.*still marked/);

  const unsettled = subjectWith({ template: "missing" }, { observedGeneration: 0 }, { ownsClaim: false });
  assert.match(ofDeleting(unsettled).kept[0] ?? "", /ws-demo stays/);
});

test("a claim that became the existingClaim goes with the workspace for as long as that owns it", () => {
  const spec = { storage: { existingClaim: "ws-demo" } };
  const deleting = (status: WorkspaceStatus, ownsClaim?: boolean) =>
    ofDeleting(subjectWith(spec, status, { ownsClaim }));

  assert.match(deleting({}, true).lost[0] ?? "", /^The volume ws-demo.*still marked/);
  assert.deepEqual(deleting({ existingClaimUid: "2" }, true).kept, []);
  assert.match(deleting({ observedGeneration: 0 }).lost[0] ?? "", /^Possibly the volume ws-demo/);
  assert.deepEqual(deleting({}, false).kept, ["Its files stay on the claim ws-demo, which ptyard never deletes."]);
});

test("deleting takes the workspace's unsaved files and settings, and no other drafts", () => {
  const workspace = workspaceWith({});
  const own = ["file/team/demo/src/b.ts", "file/team/demo/a.txt", "settings/team/demo/1"];
  const others = ["file/team/demo2/a.txt", "file/other/demo/a.txt", "settings/team/demo/12"];

  assert.deepEqual(draftsOf(workspace, others), { keys: [], lost: [] });
  assert.deepEqual(draftsOf(workspace, [...others, ...own]), {
    keys: own,
    lost: ["Your unsaved edits of a.txt and src/b.ts.", "Your unsaved changes to its settings."],
  });

  const many = [..."abcdefg"].map((name) => `file/team/demo/${name}`);
  assert.deepEqual(draftsOf(workspace, many), {
    keys: many,
    lost: ["Your unsaved edits of a, b, c, d, e, and 2 other files."],
  });
});

test("the gateway's answer where previews are off is told from other failures", () => {
  const gateway = readFileSync(new URL("../../crates/gateway/src/preview/link.rs", import.meta.url), "utf8");
  const refusal = /state\.previews else \{.*?ApiError::new\((\d+), "(\w+)"/s.exec(gateway);
  const [, code, reason] = refusal ?? assert.fail("the gateway's refusal has moved");
  const answer = (reason?: string) => errorFromResponse(Number(code), JSON.stringify({ kind: "Status", reason }));

  assert.equal(isPreviewsOff(answer(reason)), true);
  assert.equal(isPreviewsOff(answer("NotFound")), false);
  assert.equal(isPreviewsOff(new Error("the browser blocked the new tab")), false);
});

test("deleting names the terminals, recordings, conversations, archive and task that there are", () => {
  const shells = [{ spec: { record: false } }, { spec: {} }] as Shell[];
  const agents = [{ status: { phase: "Working" } }] as AgentSession[];
  const task = { name: "fix", isRunning: true };
  const { lost, kept } = ofDeleting(subjectWith({}, ARCHIVED, { shells, agents, task, ownsClaim: false }));

  const expected = [
    /1 agent turn/,
    /^2 terminals.*any recordings/,
    /^1 conversation/,
    /archive/,
    /task fix/,
    /not pushed/,
  ];
  assert.equal(lost.length, expected.length);
  expected.forEach((pattern, index) => assert.match(lost[index] ?? "", pattern));
  assert.match(kept.join(" "), /task itself stays/);

  assert.deepEqual(ofDeleting(subjectWith({}, { phase: "Suspended", pod: undefined })).lost, []);
});

test("losing the pod loses the files only where no volume keeps them", () => {
  const lost = (spec: WorkspaceSpec, status: WorkspaceStatus) => ofLosingPod(subjectWith(spec, status)).lost.join(" ");

  assert.doesNotMatch(lost({ storage: { whenDeleted: "Delete" } }, {}), /All its files/);
  assert.match(lost({}, NO_CLAIM), /All its files are lost.*there is no archive/);
  assert.doesNotMatch(lost({}, { ...NO_CLAIM, ...ARCHIVED }), /no archive/);
  assert.match(lost({}, TERMINATING), /All its files are lost, because its volume ws-demo is being deleted/);
  assert.match(lost({}, { keepsOutput: false }), /Terminal output is lost/);
  assert.match(lost({ template: "volatile" }, {}), /next pod does not use the volume ws-demo/);
  assert.equal(lost({}, { phase: "Sleeping" }), "");

  const task = { name: "fix", isRunning: true };
  assert.match(ofSuspending(subjectWith({}, {}, { task })).lost.join(" "), /task fix loses.*timeout keeps running/);
});

test("the count follows the badges", () => {
  const stalled = workspaceWith({}, { conditions: [conditionOf("Stalled", "SetupFailed")] });
  const others = [workspaceWith({}, { phase: "Sleeping" }), workspaceWith({}, { phase: "Failed" }), workspaceWith({})];

  assert.equal(tally([stalled, ...others]), "4 workspaces · 1 running · 2 failed · 1 sleeping");
  assert.equal(tally([]), "0 workspaces");
});

test("a failed clone is explained by the last try that failed", () => {
  const failed = (why: string) => {
    const message = `sources[0]: ${why}; see \`ptyard logs demo --setup\``;
    const sources = [{ git: "https://user:secret@git.example.com/app.git" }];
    return workspaceWith({ sources }, { conditions: [conditionOf("Ready", "CloneFailed", message)] });
  };
  const workspace = failed("git exited with 128");
  const attempt = (output: string) => `[ptyard] cloning into "."\n${output}\n`;
  const notFound = attempt("fatal: repository 'https://git.example.com/app.git/' not found");

  const cases: [string, RegExp][] = [
    ["fatal: could not read Username for 'https://git.example.com': terminal prompts disabled", /wants credentials/],
    ["fatal: Authentication failed for 'https://git.example.com/app.git/'", /refused the credentials/],
    ["git@host: Permission denied (publickey).\nfatal: Could not read from remote repository.", /refused/],
    ["Host key verification failed.\nfatal: Could not read from remote repository.", /host key/],
    ["fatal: unable to access 'https://a/': server certificate verification failed.", /certificate/],
    ["fatal: unable to access 'https://a/': Could not resolve host: a", /cannot be reached/],
    ["fatal: something else", /^Git exited with 128\.$/],
    ["Cloning into '.ptyard-clone'...", /no such repository/],
  ];
  for (const [output, cause] of cases) assert.match(diagnose(workspace, notFound + attempt(output)).cause, cause);

  assert.equal(diagnose(failed("the Secret key is missing"), notFound).cause, "The Secret key is missing.");
  assert.equal(failedRepository(workspace), "https://git.example.com/app.git");
});

test("a claim is retained once no workspace uses it or would take it back", () => {
  const claim = (name: string, label: string, rest: object = {}) => ({
    metadata: { ...metadata, name, labels: { "ptyard.dev/workspace": label }, ...rest },
    spec: {},
  });
  const named = (name: string, spec: WorkspaceSpec, volumeClaim?: string) => {
    return { ...workspaceWith(spec, { volumeClaim }), metadata: { ...metadata, name } };
  };
  const claims = [
    claim("ws-gone", "gone"),
    claim("ws-demo", "demo"),
    claim("ws-lent", "lent"),
    claim("ws-moved", "moved"),
    claim("ws-starting", "starting"),
    claim("app-warm-1", ""),
    claim("ws-owned", "owned", { ownerReferences: [{ kind: "Workspace" }] }),
    claim("ws-elsewhere", "demo", { name: "ws-demo", namespace: "other" }),
  ];
  const workspaces = [
    named("demo", {}, "ws-demo"),
    named("borrower", { storage: { existingClaim: "ws-lent" } }),
    named("moved", { storage: { ephemeral: true } }),
    { ...named("starting", {}), status: undefined },
  ];

  const volumes = retainedVolumes(claims, workspaces);
  assert.deepEqual(
    volumes.map(({ claim, isNameTaken }) => [claim.metadata.namespace, claim.metadata.name, isNameTaken]),
    [
      ["team", "ws-gone", false],
      ["team", "ws-moved", true],
      ["other", "ws-demo", false],
    ],
  );
});
