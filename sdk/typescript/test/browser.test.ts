// The browser entry in a real Chromium, served file by file as it was installed.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test } from "node:test";
import type * as browserEntry from "@ptyard/sdk/browser";
import type { Page } from "playwright-core";
import { launchChromium } from "./support/chromium.js";
import { relayed, sharedWorkspace } from "./support/cluster.js";
import { checkResume, echoingShell, type Terminal } from "./support/resume.js";

declare global {
  interface Window {
    attachment: browserEntry.Attachment;
    output: string;
    getTicket(): Promise<{ url: string; ticket: string }>;
  }
}

const workspace = await sharedWorkspace();

const folder = new URL(".", import.meta.resolve("@ptyard/sdk/browser"));
const scripts = new Map(readdirSync(folder).map((name) => [`/${name}`, readFileSync(new URL(name, folder))]));
const server = createServer(({ url = "" }, response) => {
  const script = scripts.get(url);
  response.setHeader("content-type", script ? "text/javascript" : "text/html");
  response.end(script ?? "<!doctype html>");
});
await once(server.listen(0, "127.0.0.1"), "listening");

const browser = await launchChromium();
after(async () => {
  await browser.close();
  server.close();
});

/** Opens a page that attaches with the tickets which this function gives. */
async function attachPage(getTicket: Window["getTicket"], retries?: number): Promise<Page> {
  // The gateway's certificate is from ptyard's own authority.
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  page.setDefaultTimeout(60_000);
  await page.exposeFunction("getTicket", getTicket);
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);

  await page.evaluate(
    async ({ script, retries }) => {
      const { attach } = (await import(script)) as typeof browserEntry;
      const decoder = new TextDecoder();
      window.output = "";
      window.attachment = attach({
        retries,
        getTicket: () => window.getTicket(),
        onOutput(data, isSnapshot) {
          window.output += isSnapshot ? "<snapshot>" : decoder.decode(data, { stream: true });
        },
      });
    },
    { script: "/index.js", retries },
  );
  return page;
}

function terminalOf(page: Page): Terminal {
  return {
    write: (text) => page.evaluate((text) => window.attachment.write(text), text),
    async outputUntil(ending) {
      await page.waitForFunction((ending) => window.output.endsWith(ending), ending);
      return page.evaluate(() => window.output);
    },
  };
}

test("a page resumes with a new ticket each time, and no byte is lost or repeated", async () => {
  using link = await relayed();
  const shell = await echoingShell(workspace, "echo");

  let tickets = 0;
  await using page = await attachPage(() => {
    tickets += 1;
    if (tickets === 2) throw new Error("the backend is down for a moment");
    return shell.ticket({ gateway: link.relay.url });
  });
  await checkResume(shell, link.relay, terminalOf(page));
  assert.equal(tickets, 4);

  await shell.stop();
  assert.equal((await page.evaluate(() => window.attachment.ended)).reason, "exited");
});

test("a page whose tickets are refused gives up", async () => {
  using link = await relayed();
  const { url } = await workspace.shell().ticket({ gateway: link.relay.url });

  let tickets = 0;
  await using page = await attachPage(() => Promise.resolve({ url, ticket: `wrong${++tickets}` }), 1);
  assert.equal((await page.evaluate(() => window.attachment.ended)).reason, "failed");
  assert.equal(tickets, 2);
});
