// The conformance scenarios that apply to a server with tools only, whose results are text and images.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, before, test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { fixtures, serve, token } from "./servers.js";

const inBoth = [
  "tools-list",
  "tools-call-simple-text",
  "tools-call-image",
  "tools-call-error",
  "tools-call-with-progress",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];
const scenarios = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", ...inBoth],
  "2026-07-28": ["server-stateless", "http-header-validation", "caching", ...inBoth],
};

// Checks within those scenarios that need prompts, resources, or a tool that asks the client for input.
const inapplicable = new Set([
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
  "sep-2575-http-server-no-independent-requests-on-stream",
  "sep-2549-prompts-list-caching-hints",
  "sep-2549-resources-list-caching-hints",
  "sep-2549-resources-templates-list-caching-hints",
]);

let server;

// The suite cannot send a token, and the server cannot do without one. This adds it and changes nothing else.
const relay = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
  const onward = request(server.url, { method: incoming.method, path: incoming.url, headers }, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
    pipeline(answer, outgoing, () => {});
  });
  pipeline(incoming, onward, () => {});
  onward.on("error", () => outgoing.destroy());
});

before(async () => {
  server = await serve(fixtures);
  await once(relay.listen(0, "127.0.0.1"), "listening");
});

after(() => {
  relay.close().closeAllConnections();
  return server?.stop();
});

for (const [revision, names] of Object.entries(scenarios)) {
  for (const name of names) {
    test(`${name} at ${revision}`, async () => {
      const args = [
        join(import.meta.dirname, "node_modules/.bin/conformance"),
        "server",
        ...["--url", `http://127.0.0.1:${relay.address().port}/mcp`],
        ...["--spec-version", revision, "--scenario", name],
      ];
      const output = await new Promise((done) =>
        execFile(process.execPath, args, (_, stdout, stderr) => done(stripVTControlCharacters(stdout + stderr))),
      );
      const checks = [...output.matchAll(/\[(\S+) *] (SUCCESS|FAILURE|WARNING) /g)];
      const faults = checks.filter(([, id, status]) => status !== "SUCCESS" && !inapplicable.has(id));
      assert.ok(checks.length > 0 && faults.length === 0 && output.includes("Test Results:"), output);
    });
  }
}
