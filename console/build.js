// Writes dist/: a flat folder of text files, which is all that the operator's image can carry.
import { cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const SIZE_LIMIT = 4 * 1024 * 1024;
const STYLESHEET = "dist/console.css";

/** The page links one stylesheet. esbuild repeats a lazy chunk's part of it in a file that nothing loads. */
async function keepOneStylesheet({ inputs, outputs }) {
  const bundled = outputs[STYLESHEET].inputs;
  const missing = Object.keys(inputs).filter((path) => path.endsWith(".css") && !(path in bundled));
  if (missing.length > 0) throw new Error(`${STYLESHEET} lacks ${missing.join(", ")}`);

  for (const path of Object.keys(outputs)) {
    if (path.endsWith(".css") && path !== STYLESHEET) await rm(path);
  }
}

async function licenseOf(folder) {
  const { name, version } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  const file = (await readdir(folder)).find((file) => /^licen[cs]e/i.test(file));
  if (!file) throw new Error(`${name} is in the bundle, and has no license file`);

  const text = await readFile(`${folder}/${file}`, "utf8");
  return `${name} ${version}\n\n${text.trim()}\n`;
}

async function writeLicenses({ inputs }) {
  const folders = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const licenses = await Promise.all([...new Set(folders)].sort().map(licenseOf));
  await writeFile("dist/licenses.txt", licenses.join(`\n${"-".repeat(80)}\n\n`));
}

async function checkFiles() {
  let size = 0;
  for (const name of await readdir("dist")) {
    const bytes = await readFile(`dist/${name}`);
    new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    size += bytes.length;
  }
  if (size > SIZE_LIMIT) throw new Error(`dist/ holds ${size} bytes, and the limit is ${SIZE_LIMIT}`);
}

await rm("dist", { recursive: true, force: true });
await cp("public", "dist", { recursive: true });
const { metafile } = await build({
  entryPoints: { console: "src/main.tsx" },
  outdir: "dist",
  // Its `paths` must hold for the SDK's source too.
  tsconfig: "tsconfig.json",
  bundle: true,
  splitting: true,
  chunkNames: "chunk-[hash]",
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
});

await keepOneStylesheet(metafile);
await writeLicenses(metafile);
await checkFiles();
