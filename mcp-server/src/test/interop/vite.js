// Vite's hot reload through a preview of a stdio server. It installs from the host's registry, so it has a command of its own.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { launch, newContext, newPage, see } from "./browser.js";
import { commandLine, packaged, scratch } from "./servers.js";

test("an edit reaches the open page without a reload", async (context) => {
  const policy = join(scratch, "vite.yaml");
  writeFileSync(policy, "tools: {execute: {packages: cache, ports: [5173]}}");
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(new StdioClientTransport(commandLine(packaged, "stdio", "--policy", policy)));
  const browser = await launch();
  context.after(() => Promise.all([browser.close(), client.close()]));
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;

  await call("write_file", { path: "index.html", content: '<body><script type="module" src="/main.js"></script>' });
  await call("write_file", { path: "main.js", content: 'document.body.textContent = "first"; import.meta.hot.accept();' });
  let result = await call("execute", { code: "npm install --no-audit vite@6 && npx vite", background: true });
  while (!result.stdout.includes("5173")) {
    assert.ok(result.job, JSON.stringify(result));
    result = await call("job", { id: result.job });
  }

  const page = await newPage(await newContext(browser), []);
  const connected = page.waitForEvent("console", (message) => message.text().includes("[vite] connected"));
  await page.goto((await call("sandbox", { action: "preview", port: 5173 })).url);
  await Promise.all([see("first", page), connected]);
  await page.evaluate(() => (window.kept = true));
  await call("edit_file", { path: "main.js", old_text: "first", new_text: "second" });
  await see("second", page);
  assert.equal(await page.evaluate(() => window.kept), true);
});
