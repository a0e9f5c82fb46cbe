// Drives the console in the system's Chromium, against a real server with real VMs. The tests build on one another.
// With SCREENSHOTS set to a folder, they leave pictures there.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { chromium } from "playwright-core";
import { packaged, scratch, serve, token } from "./servers.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const mounted = join(scratch, "app");
const policy = join(scratch, "team.yaml");
const api = createServer((_, response) => response.end("[]"));
const complaints = [];
const requested = [];
let server, browser, page, host, analyst, asAnalyst, asOperator;

async function bulkhead(...words) {
  const [java, ...flags] = packaged;
  const { stdout } = await promisify(execFile)(java, [...flags, ...words, "--json", "--state-dir", server.state]);
  return JSON.parse(stdout);
}

async function connect(bearer) {
  const client = new Client({ name: "interop", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${bearer}` } };
  await client.connect(new StreamableHTTPClientTransport(server.url, { requestInit }));
  return Object.assign((name, args) => client.callTool({ name, arguments: args }), { close: () => client.close() });
}

async function logIn(bearer) {
  await page.getByLabel("Token").waitFor();
  await page.keyboard.type(bearer);
  await page.keyboard.press("Enter");
}

const see = (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor();
const region = (name) => page.getByRole("region", { name, exact: true });
const card = (name) => region("Sandboxes").locator("li.card", { has: page.getByRole("heading", { name }) });
const open = (name) => page.getByRole("link", { name }).press("Enter");
const picture = (name, clip) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), clip });

before(async () => {
  await once(api.listen(0, "127.0.0.1"), "listening");
  host = `api.corp.test:${api.address().port}`;
  mkdirSync(mounted);
  writeFileSync(join(mounted, "orders.csv"), "id,total\n1,42\n");
  writeFileSync(join(mounted, ".env"), "KEY=hidden\n");
  writeFileSync(join(scratch, "secret"), "the-real-value", { mode: 0o600 });
  writeFileSync(
    policy,
    `version: 1
prices: {currency: EUR, vcpu-hour: 0.05, memory-gib-hour: 0.01}
quotas: {sandboxes: 20}
audit: {include: [code, output]}
network: {hosts: {api.corp.test: 127.0.0.1}}
secrets: {API_TOKEN: {from-file: secret, hosts: ["${host}"]}}
defaults:
  mounts: [{host: app, at: /src, access: read-write, hide: [.env]}]
tools:
  execute: {secrets: [API_TOKEN], egress: {allow: ["${host}"]}}
`,
  );
  const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v google-chrome"]).toString().trim();
  [server, browser] = await Promise.all([serve(packaged, "--policy", policy), chromium.launch({ executablePath })]);
  page = await browser.newPage({ viewport: { width: 1280, height: 720 }, locale: "en-US" });
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => complaints.push(error));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && complaints.push(message.text()));
  page.on("request", (request) => requested.push(request.url()));
  await page.goto(server.url.origin);
});

after(async () => {
  await Promise.all([asAnalyst?.close(), asOperator?.close(), browser?.close()]);
  await server?.stop();
  api.close();
});

test("a wrong token is refused, and the right one opens an empty console and is kept nowhere", async () => {
  await logIn("wrong");
  await see("token is wrong", page.getByRole("alert"));
  await picture("login");
  await logIn(token);
  await see("No sandboxes yet");
  await see("Nothing has happened yet");
  await picture("empty");
  await page.reload();
  await open("Usage");
  await see("Nothing was used");
  await open("Activity");

  const kept = await page.evaluate(() => [localStorage.length, document.cookie, JSON.stringify(sessionStorage)]);
  assert.deepEqual(kept.slice(0, 2), [0, ""]);
  assert.ok(!kept[2].includes(token));
});

test("calls appear as they run, with their files, hosts and denials, beside their sandboxes' VMs", async () => {
  analyst = await bulkhead("token", "create", "--user", "analyst");
  [asAnalyst, asOperator] = await Promise.all([connect(analyst.token), connect(token)]);
  await asOperator("execute", { sandbox: "nightly", code: "sleep 999", background: true });
  await asAnalyst("read_file", { sandbox: "report", path: "/src/orders.csv" });
  await asAnalyst("execute", { sandbox: "report", code: `curl -s http://${host}/v1/rates > /src/rates.json` });
  await asAnalyst("execute", { sandbox: "report", code: "cat /src/.env; curl -s http://paste.other.test/" });

  const timeline = region("Timeline");
  await see(/^\/src\/rates\.json$/, timeline);
  await see(host, timeline);
  await see("paste.other.test", timeline.locator(".denied"));
  await see("/src/.env", timeline.locator(".denied"));
  await see("read_file", card("report").getByRole("list", { name: "VMs" }));
  await see("1 job", card("nightly"));
  await see("exit 6", timeline);
  await page.getByRole("heading", { name: "Timeline" }).click();
  await picture("activity", { x: 0, y: 0, width: 1280, height: 500 });

  await page.getByLabel("Only denials").press("Space");
  await timeline.getByText("/src/rates.json").first().waitFor({ state: "hidden" });
  await see("paste.other.test", timeline);
  await page.getByLabel("Only denials").press("Space");

  await page.getByRole("button", { name: "Events: nightly" }).press("Enter");
  await timeline.getByText("paste.other.test").first().waitFor({ state: "detached" });
  await see("default / nightly", timeline.locator(".entry"));
  await page.getByRole("button", { name: "Show all" }).press("Enter");
  await see("paste.other.test", timeline);
});

test("a guest's text stays text, shows its hidden characters and does not widen the page", async () => {
  const names = [MARKUP, "report\u202Efdp.exe", "w".repeat(250)];
  const code = `touch ${names.map((name) => `'/src/${name}'`).join(" ")}; echo '</pre><script>alert(2)</script>'`;
  await asAnalyst("execute", { sandbox: "report", code });
  await asAnalyst("read_file", { sandbox: "report", path: `"><svg onload=alert(3)>` });

  const entry = region("Timeline").locator(".entry", { hasText: MARKUP });
  await see(`/src/${MARKUP}`, entry);
  await see("/src/report\\u{202e}fdp.exe", entry);
  await entry.locator("summary").press("Enter");
  await see("</pre><script>alert(2)</script>", entry.getByLabel("output"));
  await see(`"><svg onload=alert(3)>`);

  assert.equal(await page.locator("#page :is(img, script, svg)").count(), 0);
  await page.emulateMedia({ colorScheme: "dark" });
  await picture("hostile");
  for (const width of [400, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await picture(`width-${width}`);
  }
  await page.emulateMedia({ colorScheme: "light" });
});

test("an operator pauses and deletes by keyboard, after a question whose default is no", async () => {
  await page.getByRole("button", { name: "Delete: report of analyst" }).press("Enter");
  await see("Delete the sandbox report of analyst?");
  await picture("confirm");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "hidden" });

  for (const action of ["Pause: report", "Delete: nightly"]) {
    await page.getByRole("button", { name: action }).press("Enter");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await see(`${action.replace(":", "d the sandbox")} of`);
  }
  await see("paused", card("report"));
  await card("nightly").waitFor({ state: "detached" });
  await see("by default, in the console", region("Timeline"));
  const status = async (call, sandbox) => (await call("sandbox", { action: "status", sandbox })).structuredContent;
  assert.equal((await status(asAnalyst, "report")).state, "paused");
  assert.equal((await status(asOperator, "nightly")).error, "not_found");
});

test("the table gives each tool's reach, and the charts what was used", async () => {
  await open("Reach");
  const row = (tool) => page.getByRole("row").filter({ has: page.getByRole("rowheader", { name: tool }) });
  await see(`from ${mounted}`, row("execute"));
  await see("API_TOKEN", row("execute"));
  await see("the package cache", row("install_package"));
  assert.doesNotMatch(await row("read_file").innerText(), /read-write|API_TOKEN|corp\.test/);
  await picture("reach");

  await open("Usage");
  await see("nightly", region("By sandbox"));
  await see("EUR", region("By sandbox"));
  const heights = await region("Compute").locator("rect").evaluateAll((bars) => bars.map((bar) => bar.getBBox().height));
  assert.equal(heights.length, 24);
  assert.ok(heights[0] === 0 && Math.max(...heights) > 0);
  await picture("usage");
  await page.getByRole("button", { name: "7 days" }).press("Enter");
  await region("Compute").locator("rect").nth(7).waitFor({ state: "detached" });
});

test("a lost connection is shown, and trying again mends it", async () => {
  await page.route("**/api/reach*", (route) => route.abort(), { times: 1 });
  await open("Reach");
  await see("The server cannot be reached", page.getByRole("alert"));
  await page.getByRole("button", { name: "Try again" }).press("Enter");
  await see("What each tool may reach");
});

test("a user sees only their own, with no host path and no action, until their token is revoked", async () => {
  await page.getByRole("button", { name: "Log out" }).press("Enter");
  await logIn(analyst.token);
  await see("/src", page.getByRole("table"));
  assert.ok(!(await page.content()).includes(scratch));

  await open("Activity");
  await see("paste.other.test", region("Timeline"));
  await see("paused", card("report"));
  assert.doesNotMatch(await page.locator("#page").innerText(), /nightly|Delete/);

  await bulkhead("token", "revoke", analyst.id);
  await see("The log-in has ended", page.getByRole("alert"));
  assert.doesNotMatch(await page.content(), /paste\.other\.test/);
});

test("nothing was fetched from elsewhere, no URL held a credential, and no script failed or was refused", () => {
  assert.deepEqual(complaints, []);
  assert.ok(requested.length > 0);
  assert.deepEqual(requested.filter((url) => !url.startsWith(`${server.url.origin}/`) || /bhc?_|interop-token/.test(url)), []);
});
