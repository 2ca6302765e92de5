// Writes src/generated from the session API's OpenAPI document and from the CRDs.
// With --check it writes nothing, and fails if a file is out of date.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import process from "node:process";
import { compile } from "json-schema-to-typescript";
import { parse } from "yaml";

const root = join(import.meta.dirname, "../..");

/** Rewrites what the generator would take amiss. It is a reviver for `JSON.parse`. */
function normalize(_key, value) {
  if (value?.$ref) return normalizeReference(value);
  if (value?.["x-kubernetes-int-or-string"]) return { description: value.description, type: ["string", "integer"] };
  if (value?.["x-kubernetes-preserve-unknown-fields"]) return { ...value, additionalProperties: true };
  // A schema that says nothing allows any value, and the generator would allow only objects.
  const isOpen = value?.description && Object.keys(value).every((key) => ["description", "default"].includes(key));
  if (isOpen && typeof value.description === "string") return { ...value, tsType: "unknown" };
  return value;
}

/** The generator drops the properties beside a reference, and for any other member makes a type such as `Outcome1`. */
function normalizeReference({ $ref, properties, required }) {
  const reference = { $ref: $ref.replace("#/components/schemas/", "#/definitions/") };
  return properties ? { allOf: [reference, { type: "object", properties, required }] } : reference;
}

function schemasOfOpenApi(text) {
  return JSON.parse(text, normalize).components.schemas;
}

function schemasOfCrd(text) {
  const { names, versions } = parse(text).spec;
  const schema = versions[0].schema.openAPIV3Schema;
  const { spec, status } = JSON.parse(JSON.stringify(schema), normalize).properties;
  return { [`${names.kind}Spec`]: spec, [`${names.kind}Status`]: status };
}

const outputs = [
  { file: "wire.ts", title: "Wire", source: "docs/openapi.json", schemasOf: schemasOfOpenApi },
  { file: "resources.ts", title: "Resources", source: "crds/workspaces.ptyard.dev.yaml", schemasOf: schemasOfCrd },
  { file: "tasks.ts", title: "Tasks", source: "crds/agenttasks.ptyard.dev.yaml", schemasOf: schemasOfCrd },
  {
    file: "templates.ts",
    title: "Templates",
    source: "crds/workspacetemplates.ptyard.dev.yaml",
    schemasOf: schemasOfCrd,
  },
  { file: "shells.ts", title: "Shells", source: "crds/shells.ptyard.dev.yaml", schemasOf: schemasOfCrd },
  {
    file: "conversations.ts",
    title: "Conversations",
    source: "crds/agentsessions.ptyard.dev.yaml",
    schemasOf: schemasOfCrd,
  },
  { file: "brokers.ts", title: "Brokers", source: "crds/accessbrokers.ptyard.dev.yaml", schemasOf: schemasOfCrd },
];

for (const { file, title, source, schemasOf } of outputs) {
  const definitions = schemasOf(await readFile(join(root, source), "utf8"));
  const properties = Object.fromEntries(
    Object.keys(definitions).map((name) => [name, { $ref: `#/definitions/${name}` }]),
  );
  const text = await compile({ type: "object", properties, definitions }, title, {
    bannerComment: `// Generated from ${source} by \`hack/sdk-typescript generate\`. Do not edit.`,
    additionalProperties: false,
    ignoreMinAndMaxItems: true,
    style: { printWidth: 120, bracketSpacing: true, trailingComma: "all" },
  });

  const path = join(import.meta.dirname, "src/generated", file);
  if (!process.argv.includes("--check")) {
    await writeFile(path, text);
  } else if (text !== (await readFile(path, "utf8"))) {
    process.stderr.write(`${file} is out of date with ${source}; run hack/sdk-typescript generate\n`);
    process.exitCode = 1;
  }
}
