import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** Runs a program in the repository's root, and gives what it prints. */
export async function run(name: string, args: string[], input = ""): Promise<string> {
  const running = promisify(execFile)(name, args, { cwd: ROOT, maxBuffer: 64 << 20 });
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout;
}
