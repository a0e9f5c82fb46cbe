import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { freePort } from "./browser.js";
import { logIn, newKey, startProvider } from "./provider.js";
import { fixtures, serve, token } from "./servers.js";

let provider, server;

before(async () => {
  provider = await startProvider({ one: { tenant: "red", roles: ["user"] } });
  // Tokens are issued for an address, so the server has to know its port beforehand.
  const port = await freePort();
  const flags = ["--oauth-issuer", provider.issuer, "--oauth-scope", "run", "--oauth-role-claim", "roles"];
  server = await serve(fixtures, "--port", port, ...flags);
});

after(async () => {
  await server?.stop();
  provider?.stop();
});

function forge(changes, options) {
  const now = Math.floor(Date.now() / 1000);
  const good = { iss: provider.issuer, aud: server.url.href, iat: now, exp: now + 600, scope: "run" };
  return provider.forge({ ...good, sub: "one", tenant: "red", roles: ["user"], ...changes }, options);
}

async function post(bearer, method = "initialize", headers = {}) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const response = await fetch(server.url, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers, ...(bearer && { Authorization: `Bearer ${bearer}` }) },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  return { status: response.status, headers: response.headers, text: await response.text() };
}

test("a provider that is down at the start stops only its own tokens, until it is up", { timeout: 90_000 }, async () => {
  assert.equal((await post(token)).status, 200);
  assert.equal((await post(forge())).status, 503);
  provider.open();
  let status;
  while ((status = (await post(forge())).status) === 503) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  assert.equal(status, 200);
  assert.equal((await post(token)).status, 200);
});

test("a request without a token is told where the metadata is, and that names the provider", async () => {
  const metadata = `${server.url.origin}/.well-known/oauth-protected-resource/mcp`;
  const { status, headers } = await post();
  assert.equal(status, 401);
  assert.equal(headers.get("WWW-Authenticate"), `Bearer realm="bulkhead", resource_metadata="${metadata}", scope="run"`);
  const document = await (await fetch(metadata)).json();
  assert.equal(document.resource, server.url.href);
  assert.deepEqual(document.authorization_servers, [provider.issuer]);
});

for (const [path, Transport] of [
  ["/mcp", StreamableHTTPClientTransport],
  ["/sse", SSEClientTransport],
]) {
  test(`a client that knows only ${path} registers, logs in and calls a tool as the token's tenant and user`, async () => {
    const kept = {};
    const redirectUrl = "http://127.0.0.1/never-opened";
    const authProvider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
      clientInformation: () => kept.client,
      saveClientInformation: (client) => (kept.client = client),
      tokens: () => kept.tokens,
      saveTokens: (tokens) => (kept.tokens = tokens),
      codeVerifier: () => kept.verifier,
      saveCodeVerifier: (verifier) => (kept.verifier = verifier),
      redirectToAuthorization: async (url) => (kept.code = (await logIn(url, "one")).get("code")),
    };
    const transport = () => new Transport(new URL(path, server.url), { authProvider });
    const first = transport();
    await assert.rejects(new Client({ name: "interop", version: "1" }).connect(first), UnauthorizedError);
    await first.finishAuth(kept.code);
    await first.close();

    const client = new Client({ name: "interop", version: "1" });
    await client.connect(transport());
    const answer = await client.callTool({ name: "whoami", arguments: {} }).finally(() => client.close());
    assert.equal(answer.content[0].text, "red/oauth:one");
  });
}

test("a session goes on with its user's next token, and with nobody else's", async () => {
  const session = { "Mcp-Session-Id": (await post(forge())).headers.get("Mcp-Session-Id") };
  assert.equal((await post(forge({ jti: "next" }), "ping", session)).status, 200);
  assert.equal((await post(forge({ sub: "two" }), "ping", session)).status, 404);
  assert.equal((await post(forge({ tenant: "blue" }), "ping", session)).status, 404);
});

const refused = {
  "for another server": [() => forge({ aud: "https://other.test/mcp" }), 401, /audience/],
  "for no server": [() => forge({ aud: undefined }), 401, /audience/],
  "of another issuer": [() => forge({ iss: "https://other.test" }), 401, /issuer/],
  "that has expired": [() => forge({ iat: 1000, exp: 2000 }), 401, /expired/],
  "that never expires": [() => forge({ exp: undefined }), 401, /not valid/],
  "that is not valid yet": [() => forge({ nbf: 4e9 }), 401, /not valid/],
  "signed with another key": [() => forge({}, { signer: newKey() }), 401, /not signed/],
  "that names an unknown key": [() => forge({}, { header: { kid: "other" } }), 401, /not signed/],
  "that says it needs no signature": [() => forge({}, { header: { alg: "none" } }), 401, /not signed/],
  "that only looks like one": [() => "a.b.c", 401, /access token/],
  "without the scope": [() => forge({ scope: "openid" }), 403, /scope run/],
  "without a tenant": [() => forge({ tenant: undefined }), 403, /tenant is missing/],
  "of the tenant local": [() => forge({ tenant: "local" }), 403, /without HTTP/],
  "without a role": [() => forge({ roles: [] }), 403, /none of user/],
  "of an auditor": [() => forge({ roles: ["auditor"] }), 403, /may not call tools/],
};

for (const [which, [make, status, reason]] of Object.entries(refused)) {
  test(`a token ${which} gets ${status}`, async () => {
    const answer = await post(make());
    assert.equal(answer.status, status, answer.text);
    assert.match(answer.text, reason);
    const error = status === 401 ? "invalid_token" : "insufficient_scope";
    assert.match(answer.headers.get("WWW-Authenticate"), new RegExp(`error="${error}", resource_metadata=`));
  });
}
