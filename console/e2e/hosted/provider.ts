// A real OpenID provider, in the tests' own process. It listens on the node's address, where the API server, the
// console's pod and the browser all reach it. Only its sign-in form and its accounts are ours.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import Provider, { type Configuration } from "oidc-provider";
import type { Certificate } from "./certificates";
import { listen, type Listener } from "./server";

export interface Client {
  id: string;
  /** A public client has none. */
  secret?: string;
  origin: string;
}

export interface Account {
  email: string;
  groups: string[];
  /** How long its ID tokens last. */
  tokenSeconds: number;
  /** Whether it gets refresh tokens. */
  refreshable: boolean;
  grantIds: string[];
}

const HOUR = 3600;

const SIGN_IN_FORM = `<!doctype html>
<title>Test provider</title>
<link rel="icon" href="data:,">
<form>
  <label>Email <input name="email"></label>
  <button>Continue</button>
  <button name="refuse" value="true">Refuse</button>
</form>`;

export class TestProvider {
  readonly issuer: string;
  /** While this is set, the token endpoint answers 503. */
  failing = false;
  /** The `prompt` of the latest request that was shown the form. */
  lastPrompt = "";

  private readonly accounts = new Map<string, Account>();
  private readonly provider: Provider;

  static async start(address: string, certificate: Certificate, clients: Client[]): Promise<TestProvider> {
    return new TestProvider(await listen(address, certificate), address, clients);
  }

  private constructor(
    private readonly listener: Listener,
    address: string,
    clients: Client[],
  ) {
    this.issuer = `https://${address}:${listener.port}`;
    this.provider = new Provider(this.issuer, this.configuration(clients));

    const protocol = this.provider.callback();
    listener.server.on("request", (request: IncomingMessage, response: ServerResponse) => {
      if (request.url?.startsWith("/interaction/")) {
        this.interact(request, response).catch((error) => response.writeHead(500).end(String(error)));
      } else if (this.failing && request.url === "/token") {
        response.writeHead(503).end();
      } else {
        void protocol(request, response);
      }
    });
  }

  addAccount(name: string, settings: Partial<Account> = {}): Account {
    const email = `${name}@example.com`;
    const account = { email, groups: [], tokenSeconds: HOUR, refreshable: true, grantIds: [], ...settings };
    this.accounts.set(email, account);
    return account;
  }

  /** Withdraws all that the account has granted, as an administrator of the provider would. */
  async revoke(account: Account): Promise<void> {
    for (const id of account.grantIds.splice(0)) {
      const grant = await this.provider.Grant.find(id);
      await grant?.destroy();
    }
  }

  /** An ID token for a client, with no sign-in, by which to learn whether the API server trusts this provider. */
  async idToken(clientId: string): Promise<string> {
    const client = await this.provider.Client.find(clientId);
    const token = new this.provider.IdToken({}, { client });
    token.set("sub", "probe");
    token.set("email", "probe@example.com");
    return token.issue({ use: "idtoken", expiresAt: Math.floor(Date.now() / 1000) + HOUR });
  }

  stop(): void {
    this.listener.stop();
  }

  private account(email: string | null | undefined): Account {
    const account = this.accounts.get(email ?? "");
    if (!account) throw new Error(`no account has the address ${email}`);
    return account;
  }

  private configuration(clients: Client[]): Configuration {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

    return {
      clients: clients.map((client) => ({
        client_id: client.id,
        client_secret: client.secret,
        token_endpoint_auth_method: client.secret ? "client_secret_basic" : "none",
        redirect_uris: [`${client.origin}/auth/callback`],
        grant_types: ["authorization_code", "refresh_token"],
      })),
      jwks: { keys: [privateKey.export({ format: "jwk" })] },
      cookies: { keys: [randomUUID()] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      claims: { email: ["email", "email_verified"], groups: ["groups"] },
      // The API server sees only the ID token, so the claims must be in it.
      conformIdTokenClaims: false,
      // A client that uses a refresh token twice loses the grant.
      rotateRefreshToken: true,
      issueRefreshToken: (_context, _client, code) =>
        code.scopes.has("offline_access") && this.account(code.accountId).refreshable,
      ttl: {
        IdToken: (context) => this.account(context.oidc.account?.accountId).tokenSeconds,
        AccessToken: HOUR,
        Grant: HOUR,
        Interaction: HOUR,
        RefreshToken: HOUR,
        Session: HOUR,
      },
      findAccount: (_context, email) => ({
        accountId: email,
        claims: () => ({ sub: email, email, email_verified: true, groups: this.account(email).groups }),
      }),
    };
  }

  /** Shows the sign-in form, and takes its answer as both the login and the consent. */
  private async interact(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const answer = new URL(request.url ?? "", this.issuer).searchParams;
    const { params } = await this.provider.interactionDetails(request, response);

    if (answer.size === 0) {
      this.lastPrompt = params.prompt as string;
      response.writeHead(200, { "content-type": "text/html" }).end(SIGN_IN_FORM);
      return;
    }
    if (answer.has("refuse")) {
      const refusal = { error: "access_denied", error_description: "This account may not use the console" };
      await this.provider.interactionFinished(request, response, refusal);
      return;
    }

    const account = this.account(answer.get("email"));
    const grant = new this.provider.Grant({ accountId: account.email, clientId: String(params.client_id) });
    grant.addOIDCScope(String(params.scope));
    const grantId = await grant.save();
    account.grantIds.push(grantId);

    const result = { login: { accountId: account.email }, consent: { grantId } };
    await this.provider.interactionFinished(request, response, result);
  }
}
