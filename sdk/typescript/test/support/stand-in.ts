import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node";
import { Client, type ClientOptions } from "@ptyard/sdk";

export interface Call {
  /** What follows the object's name, such as `exec/run`. */
  route: string;
  query: URLSearchParams;
  body: Record<string, unknown>;
}

/** A server on loopback, for what a real one cannot be made to do at will. */
export async function standIn(answer: (call: Call, response: ServerResponse) => void, options: ClientOptions = {}) {
  const calls: Call[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const url = new URL(request.url ?? "", "http://stand-in");
      const route = url.pathname.split("/").slice(8).join("/");
      const isJson = request.headers["content-type"] === "application/json";
      const call = { route, query: url.searchParams, body: (isJson ? JSON.parse(body) : {}) as Call["body"] };
      calls.push(call);
      answer(call, response);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromClusterAndUser({ name: "stand-in", server: address, skipTLSVerify: true }, { name: "nobody" });
  const workspace = new Client({ ...options, kubeconfig }).workspace("demo");

  function close() {
    server.close();
    server.closeAllConnections();
  }
  return { server, workspace, calls, [Symbol.dispose]: close };
}
