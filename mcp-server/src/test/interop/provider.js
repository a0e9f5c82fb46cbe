// A real OAuth provider on loopback, and a person who logs in at it.
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

export const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;

/** It drops every connection until `open()`. `claims` gives the extra claims of each account's access tokens. */
export async function startProvider(claims, { clients, format = "jwt" } = {}) {
  let answer;
  const server = createServer((request, response) => (answer ? answer(request, response) : request.socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const key = newKey();
  const provider = new Provider(issuer, {
    jwks: { keys: [{ ...key.export({ format: "jwk" }), kid: "first" }] },
    clients,
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "run"],
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: (_, token) => claims[token.accountId],
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, Session: 600, IdToken: 600 },
    features: {
      registration: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: "run", accessTokenFormat: format }),
      },
    },
  });
  return {
    issuer,
    open: () => (answer = provider.callback()),
    stop: () => (server.closeAllConnections(), server.close()),
    /** An opaque access token, as if the account had logged in. */
    async issue(accountId, clientId, audience) {
      const grantId = await new provider.Grant({ accountId, clientId }).save();
      const resourceServer = new provider.ResourceServer(audience, { audience, scope: "run", accessTokenFormat: "opaque" });
      return new provider.AccessToken({ accountId, client: await provider.Client.find(clientId), grantId, scope: "run", resourceServer }).save();
    },
    /** A token that the provider would never issue, by default signed with its key. */
    forge(payload, { signer = key, header } = {}) {
      const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
      const signed = `${encode({ alg: "RS256", typ: "at+jwt", kid: "first", ...header })}.${encode(payload)}`;
      return `${signed}.${sign("sha256", Buffer.from(signed), signer).toString("base64url")}`;
    },
  };
}

/** Goes through the provider's log-in and consent forms as a browser would. Returns the redirect's parameters. */
export async function logIn(start, account) {
  const cookies = new Map();
  let url = start;
  let body;
  while (url.origin === start.origin) {
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      body,
      redirect: "manual",
      headers: { Cookie: [...cookies.values()].join("; ") },
    });
    response.headers.getSetCookie().forEach((cookie) => cookies.set(cookie.split("=")[0], cookie.split(";")[0]));
    const page = await response.text();
    if (response.headers.has("Location")) {
      [url, body] = [new URL(response.headers.get("Location"), url), undefined];
    } else if (response.ok) {
      const prompt = /name="prompt" value="(\w+)"/.exec(page)[1];
      body = new URLSearchParams({ prompt, login: account, password: "any" });
    } else {
      throw new Error(`The provider answered ${response.status}: ${page}`);
    }
  }
  return url.searchParams;
}
