import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "./programs";

/** PEM texts, under the names that Node's TLS options give them. */
export interface Certificate {
  ca: string;
  cert: string;
  key: string;
}

const REQUEST = ["req", "-x509", "-days", "1", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"];

/** Issues a server's certificate from a new authority. `names` are such as `IP:10.0.0.1,DNS:a.test`. */
export async function issueCertificate(names: string): Promise<Certificate> {
  const folder = await mkdtemp(join(tmpdir(), "ptyard-certificate-"));
  const file = (name: string) => join(folder, name);

  try {
    await run("openssl", [
      ...REQUEST,
      ...["-subj", "/CN=ptyard test CA", "-keyout", file("ca.key"), "-out", file("ca.crt")],
      ...["-addext", "keyUsage=critical,keyCertSign"],
    ]);
    await run("openssl", [
      ...REQUEST,
      ...["-subj", "/CN=ptyard test server", "-keyout", file("tls.key"), "-out", file("tls.crt")],
      ...["-CA", file("ca.crt"), "-CAkey", file("ca.key")],
      ...["-addext", "basicConstraints=critical,CA:FALSE", "-addext", `subjectAltName=${names}`],
    ]);
    return {
      ca: await readFile(file("ca.crt"), "utf8"),
      cert: await readFile(file("tls.crt"), "utf8"),
      key: await readFile(file("tls.key"), "utf8"),
    };
  } finally {
    await rm(folder, { recursive: true });
  }
}
