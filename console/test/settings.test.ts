import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { WorkspaceSpec, WorkspaceStatus } from "@ptyard/sdk/web";
import { mergePatch } from "../src/workspace/json";
import { afterSaving, overriding, parseEdit, review, withTyped, type Edit } from "../src/workspace/settings/edit";
import { effectsOf } from "../src/workspace/settings/effects";
import { FIELDS } from "../src/workspace/settings/fields";
import { refusingShrink } from "../src/workspace/settings/volume-size";
import { podChanges } from "../src/workspace/spec";
import { conditionOf, subjectWith } from "./workspace-samples";

const field = (path: string) => FIELDS.find((it) => it.path === path) ?? assert.fail(`no field ${path}`);

function typing(spec: WorkspaceSpec, texts: Record<string, string | object[]>, start: Edit = {}): Edit {
  let edit = start;
  for (const [path, text] of Object.entries(texts)) {
    edit = withTyped(edit, spec, field(path), typeof text === "string" ? text : JSON.stringify(text));
  }
  return edit;
}

function patchFor(spec: WorkspaceSpec, texts: Record<string, string | object[]>): unknown {
  const { next } = review(spec, typing(spec, texts));
  return JSON.parse(JSON.stringify(mergePatch(spec, next)));
}

test("a patch has only what changed, and a blank field is removed", () => {
  const secret = { name: "KEY", valueFrom: { secretKeyRef: { name: "s", key: "k" } } };
  const spec: WorkspaceSpec = {
    image: "a",
    env: [secret],
    resources: { limits: { cpu: 1 } },
    agent: { config: { model: "m", share: "off" }, permissions: { edit: "Ask" } },
  };

  assert.deepEqual(patchFor(spec, { image: " a ", "resources.limits.cpu": "1 ", sources: [{ git: "" }] }), {});
  assert.deepEqual(patchFor(spec, { ttl: "1h", image: "" }), { ttl: "1h", image: null });
  assert.deepEqual(patchFor(spec, { "resources.limits.cpu": "" }), { resources: null });
  assert.deepEqual(patchFor(spec, { "agent.permissions.edit": "Deny" }), { agent: { permissions: { edit: "Deny" } } });
  assert.deepEqual(patchFor(spec, { "agent.config": '{"model": "m"}' }), { agent: { config: { share: null } } });
  assert.deepEqual(patchFor(spec, { keepOutput: "false", "budget.tokens": "5" }), {
    keepOutput: false,
    budget: { tokens: 5 },
  });
  assert.deepEqual(patchFor(spec, { env: [secret, { name: "A ", value: " 1" }, { name: "" }] }), {
    env: [secret, { name: "A", value: " 1" }],
  });
  assert.deepEqual(patchFor({ env: [] }, { env: [{ name: "" }] }), {});
  assert.deepEqual(patchFor({ dotfiles: { git: "g", ref: "r" } }, { "dotfiles.git": "" }), { dotfiles: null });
});

test("what the API would refuse is said beside its field", () => {
  const spec = { storage: { size: "1Gi" } };
  const cases: [string, string | object[], RegExp][] = [
    ["ttl", "2 days", /like 90s/],
    ["resources.limits.memory", "1 GB", /like 512Mi/],
    ["resources.limits.memory", "512", /in bytes. Write 512Mi/],
    ["resources.requests.memory", "512m", /fraction of a byte. Write 512Mi/],
    ["storage.size", "20", /in bytes.*20Gi/],
    ["agent.config", "[]", /JSON object/],
    ["agent.config", '{"model": null}', /null cannot be saved/],
    ["agent.config", '{"mcp": {"servers": [{"url": null}]}}', /null cannot be saved/],
    ["env", [{ name: "", value: "1" }], /needs a name/],
    ["env", [{ name: "A" }, { name: "A" }], /twice/],
    ["sources", [{ git: "", ref: "main" }], /needs an address/],
    ["storage.ephemeral", "true", /one form of storage/],
  ];
  for (const [path, text, error] of cases) {
    assert.match(review(spec, typing(spec, { [path]: text })).errors[path] ?? "", error);
  }
});

test("another person's change conflicts only with an edit of the same field to something else", () => {
  const edit = typing({ ttl: "1h" }, { ttl: "2h" });
  const theirs = { ttl: "3h", image: "b" };
  const conflicts = (spec: WorkspaceSpec, edit: Edit) => review(spec, edit).conflicts.map(({ path }) => path);

  assert.deepEqual(conflicts({ ttl: "1h", image: "b" }, edit), []);
  assert.deepEqual(review({ ttl: "2h" }, edit).changed, []);
  assert.deepEqual(conflicts(theirs, edit), ["ttl"]);
  assert.deepEqual(conflicts(theirs, typing(theirs, { ttl: "2h30m" }, edit)), ["ttl"]);

  const settled = review(theirs, overriding(edit, theirs, field("ttl")));
  assert.deepEqual([settled.conflicts, settled.next], [[], { ttl: "2h", image: "b" }]);
});

test("what is typed during a save is kept, and is no conflict", () => {
  const saved = typing({}, { ttl: "1h", image: "a" });
  const stored = { ttl: "1h", image: "a" };
  const rest = afterSaving(typing({}, { ttl: "1h30m", setup: "make" }, saved), saved, stored);

  assert.deepEqual(rest, { ttl: { typed: "1h30m", base: "1h" }, setup: { typed: "make", base: "" } });
  assert.deepEqual([parseEdit(""), parseEdit("[]")], [{}, {}]);
});

const source = (secret: string, git = "g") => ({ git, secretRef: { name: secret } });

/** For each member of the operator's digest, a spec that changes it. */
const REPLACING: Record<string, WorkspaceSpec> = {
  image: { image: "a" },
  env: { env: [] },
  envFrom: { envFrom: [{ prefix: "A" }] },
  resources: { resources: {} },
  podTemplate: { podTemplate: {} },
  broker: { broker: "b" },
  agent: { agent: { name: "opencode" } },
  existingClaim: { storage: { existingClaim: "c" } },
  ephemeral: { storage: { ephemeral: true } },
  gitSecrets: { dotfiles: source("s") },
};

test("the pod is said to be replaced for exactly the members of the operator's digest", () => {
  const operator = readFileSync(new URL("../../operator/src/pod/pod_digest.rs", import.meta.url), "utf8");
  const body = /^fn pod_members\b.*?^}/ms.exec(operator)?.[0] ?? "";
  const members = [...body.matchAll(/\.with\("(\w+)"/g)].map(([, name]) => name);
  assert.deepEqual(Object.keys(REPLACING), members);

  for (const spec of [{ template: "t" }, ...Object.values(REPLACING)]) assert.equal(podChanges({}, spec).length, 1);

  const before = { sources: [source("a"), source("b")] };
  const after: WorkspaceSpec = {
    sources: [source("b", "other"), { git: "public" }],
    dotfiles: source("a"),
    setup: "make",
    ttl: "1h",
    storage: { size: "2Gi", whenDeleted: "Delete", ephemeral: false },
    agent: { command: ["a"], permissions: { edit: "Deny" } },
  };
  assert.deepEqual(podChanges(before, after), []);
});

test("a save warns of what it destroys, and of nothing else", () => {
  const asleep = { phase: "Sleeping", pod: undefined } as const;
  const expired = { phase: "Expired", pod: undefined } as const;
  const deleting = { storage: { whenDeleted: "Delete" } } as const;
  const cases: [WorkspaceSpec, WorkspaceStatus, WorkspaceSpec, RegExp][] = [
    [{}, {}, { idleTimeout: "1h", ttl: "2h" }, /^$/],
    [{}, {}, deleting, /^$/],
    [{}, {}, { image: "a" }, /^Every running program ends(?!.*All its files)/],
    [{}, { volumeClaim: undefined }, { image: "a" }, /All its files are lost/],
    [{}, { conditions: [conditionOf("Stalled", "InvalidBudget")] }, { ttl: "1h" }, /^Saving may replace the pod/],
    [{}, asleep, { image: "a" }, /^$/],
    [{}, asleep, { template: "volatile" }, /^The next pod does not use the volume ws-demo/],
    [{ template: "throwaway" }, {}, { ttl: "1m" }, /^After 1m without use, all its files are deleted/],
    [{ template: "brief" }, {}, deleting, /^After 1h without use, all its files are deleted/],
    [{ template: "brief" }, {}, { ttlAction: "Delete" }, /the workspace is deleted/],
    [{ ttl: "1h", ...deleting }, {}, { idleTimeout: "1m" }, /^$/],
    [{ ttl: "1h" }, expired, deleting, /^It has expired already, so at once all its files are deleted/],
  ];
  for (const [spec, status, change, lost] of cases) {
    const effects = effectsOf(subjectWith(spec, status), { ...spec, ...change });
    assert.match(effects.lost.join(" "), lost, JSON.stringify(change));
    assert.equal(effects.replacing.length > 0, "image" in change && status !== asleep);
  }
});

test("a size that switches the form of storage warns, although the pod stays", () => {
  const sized = (template: string) => ({ template, storage: { size: "5Gi" } });
  const lent = { volumeClaim: "mine", existingClaimUid: "2" };
  const noClaim = { volumeClaim: undefined };
  const cases: [WorkspaceSpec, WorkspaceStatus, WorkspaceSpec, RegExp][] = [
    [
      sized("volatile"),
      {},
      { template: "volatile" },
      /^The next pod does not use the volume ws-demo.*lost with each pod/,
    ],
    [sized("lent"), {}, { template: "lent" }, /^The next pod does not use the volume ws-demo/],
    [{ template: "lent" }, lent, sized("lent"), /^The next pod does not use the volume mine/],
    [{ template: "volatile" }, noClaim, sized("volatile"), /^Only the next pod gets a volume/],
    [
      sized("volatile"),
      noClaim,
      { ...sized("volatile"), ttl: "1h" },
      /^After 1h without use, all its files are deleted/,
    ],
    [sized("missing"), {}, { template: "missing" }, /^The next pod may not use the volume ws-demo.*template missing/],
    [{ template: "missing" }, {}, { template: "missing", setup: "make" }, /^$/],
    [{ template: "volatile" }, { ...noClaim, phase: "Suspended", pod: undefined }, sized("volatile"), /^$/],
    [sized("brief"), {}, { template: "brief" }, /^$/],
  ];
  for (const [spec, status, next, expected] of cases) {
    const { lost, replacing } = effectsOf(subjectWith(spec, status), next);
    assert.match(lost.join(" "), expected, JSON.stringify([spec, next]));
    assert.doesNotMatch(lost.join(" "), /program ends/);
    assert.deepEqual(replacing, []);
  }
});

test("a time that has run out since the last use warns that it acts at once", () => {
  const lastUsedAt = "2026-01-01T10:00:00Z";
  const now = Date.parse("2026-01-01T11:30:00Z");
  const asleep = { phase: "Sleeping", pod: undefined } as const;
  const cases: [WorkspaceSpec, WorkspaceStatus, WorkspaceSpec, RegExp][] = [
    [{}, {}, { idleTimeout: "1h29m" }, /^Its last use was over 1h29m ago, so it falls asleep at once.*program ends/],
    [{}, {}, { idleTimeout: "1h31m", ttl: "1.6h" }, /^$/],
    [{}, {}, { idleTimeout: "1m", ttl: "5000ms" }, /so it expires at once.*program ends/],
    [{ template: "drowsy", idleTimeout: "8h" }, {}, { idleTimeout: undefined }, /over 10m ago, so it falls asleep/],
    [{ idleTimeout: "1m" }, {}, { setup: "make" }, /^$/],
    [{}, { volumeClaim: undefined }, { idleTimeout: "1m" }, /^$/],
    [{}, asleep, { idleTimeout: "1m" }, /^$/],
    [{}, asleep, { ttl: "1h" }, /^Its last use was over 1h ago, so it expires at once\.$/],
    [{}, { phase: "Expired", pod: undefined }, { ttl: "1h" }, /^$/],
  ];
  for (const [spec, status, change, expected] of cases) {
    const { lost } = effectsOf(subjectWith(spec, { lastUsedAt, ...status }), { ...spec, ...change }, now);
    assert.match(lost.join(" "), expected, JSON.stringify([spec, change]));
  }
});

test("a volume may not shrink below its claim's size, or else below the size that applies", () => {
  const sized = (size: string) => ({ storage: { size } });
  const refused = { conditions: [conditionOf("UpToDate", "ResizeRefused", "the claim keeps its size")] };
  const cases: [WorkspaceSpec, WorkspaceStatus, string | undefined, Record<string, string>, RegExp][] = [
    [{}, {}, undefined, { "storage.size": "1Gi" }, /has 10Gi and cannot shrink to 1Gi/],
    [{}, {}, undefined, { "storage.size": "10G" }, /cannot shrink/],
    [{}, {}, undefined, { "storage.size": "1e9" }, /cannot shrink/],
    [{}, {}, undefined, { "storage.size": "10240Mi" }, /^$/],
    [{}, {}, undefined, { "storage.size": "0.5Ti" }, /^$/],
    [{}, {}, "50Gi", { "storage.size": "20Gi" }, /has 50Gi/],
    [sized("20Gi"), {}, undefined, { "storage.size": "" }, /cannot shrink to 10Gi/],
    [sized("20Gi"), {}, "20Gi", { "storage.size": "", "storage.ephemeral": "true" }, /^$/],
    [sized("20Gi"), refused, undefined, { "storage.size": "10Gi" }, /^$/],
    [sized("1Gi"), refused, "10Gi", { ttl: "1h" }, /^$/],
    [{}, { volumeClaim: undefined }, undefined, { "storage.size": "1Gi" }, /^$/],
    [{ template: "missing" }, {}, undefined, { "storage.size": "1Gi" }, /^$/],
  ];
  for (const [spec, status, claimSize, texts, expected] of cases) {
    const { errors } = refusingShrink(review(spec, typing(spec, texts)), subjectWith(spec, status), claimSize);
    assert.match(errors["storage.size"] ?? "", expected, JSON.stringify([spec, texts]));
  }
});
