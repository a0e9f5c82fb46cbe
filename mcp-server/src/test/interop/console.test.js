// Drives the console in the system's Chromium, against a real server with real VMs. The tests build on one another.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import * as shared from "./browser.js";
import { packaged, scratch, serve, token } from "./servers.js";

const { MARKUP } = shared;
const mounted = join(scratch, "app");
const policy = join(scratch, "team.yaml");
const api = createServer((_, response) => response.end("[]"));
const complaints = [];
const requested = [];
let server, browser, page, host, analyst, asAnalyst, asOperator;

const bulkhead = (...words) => shared.command(server, ...words);
const connect = (bearer) => shared.connect(server.url, bearer);
const logIn = (bearer) => shared.logIn(page, bearer);
const see = (text, within = page) => shared.see(text, within);
const region = (name) => page.getByRole("region", { name, exact: true });
const card = (name) => region("Sandboxes").locator("li.card", { has: page.getByRole("heading", { name }) });
const open = (name) => page.getByRole("link", { name }).press("Enter");
const picture = (name, clip) => shared.picture(page, name, { clip });
const status = () => region("Timeline").getByRole("status");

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
quotas: {sandboxes: 2}
packages: {pip: {deny: [left-pad], min-age: 7d}}
audit: {include: [code, output]}
network: {hosts: {api.corp.test: 127.0.0.1}}
secrets: {API_TOKEN: {from-file: secret, hosts: ["${host}"]}}
defaults:
  mounts: [{host: app, at: /src, access: read-write, hide: [.env]}]
tools:
  sandbox: {actions: [list, status]}
  execute: {secrets: [API_TOKEN], egress: {allow: ["${host}"]}}
`,
  );
  [server, browser] = await Promise.all([serve(packaged, "--policy", policy, "--port", await shared.freePort()), shared.launch()]);
  page = await shared.newPage(await shared.newContext(browser), complaints);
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

test("a refused action, quota and package are each a denial with its rule, however much has happened since", async () => {
  await asAnalyst("sandbox", { action: "delete", sandbox: "report" });
  await asAnalyst("execute", { sandbox: "one-too-many", code: "true" });
  await asAnalyst("install_package", { sandbox: "report", packages: ["left-pad"] });
  for (let i = 0; i < 520; i++) {
    await asOperator("sandbox", { action: "list" });
  }
  await page.reload();
  await page.getByRole("button", { name: "Show older" }).waitFor();
  assert.equal(await region("Timeline").locator(".denied").count(), 0);
  await page.getByLabel("Only denials").check();
  await page.reload();
  for (const rule of ["paste.other.test", "tools.sandbox.actions", "quotas.sandboxes", "packages.pip.deny"]) {
    await see(rule, region("Timeline").locator(".denied"));
  }
  assert.equal(await region("Timeline").locator(".entry:not(.denied)").count(), 0);

  await asAnalyst("read_file", { sandbox: "report", path: "/src/orders.csv" });
  await asAnalyst("execute", { sandbox: "report", code: "curl -s http://just-now.test/" });
  await see("exit 6", region("Timeline").locator(".entry", { hasText: "just-now.test" }));
  assert.equal(await region("Timeline").locator(".entry:not(.denied)").count(), 0);
  await page.getByLabel("Only denials").uncheck();
});

test("live updates leave the focus where it is, and every control can be touched", async () => {
  for (const control of [page.getByRole("button", { name: "Events: report" }), region("Timeline").locator("summary").first()]) {
    await control.focus();
    const focused = await page.evaluateHandle(() => document.activeElement);
    const name = `file-${Date.now()}`;
    await asAnalyst("execute", { sandbox: "report", code: `touch ${name}; sleep 99`, background: true });
    await see(`/workspace/${name}`, region("Timeline"));
    assert.ok(await page.evaluate((element) => element === document.activeElement, focused));
  }
  const tooSmall = (controls) =>
    controls.filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < 44).map((each) => each.outerHTML);
  assert.deepEqual(await page.locator("#app :is(a, button, select, summary, label)").evaluateAll(tooSmall), []);
});

test("seven tabs all work", async () => {
  const tabs = [];
  while (tabs.length < 6) {
    tabs.push(await shared.newPage(page.context(), complaints));
    await tabs.at(-1).goto(`${server.url.origin}/#activity?denied=1`);
    await shared.logIn(tabs.at(-1), token);
  }
  await asAnalyst("execute", { sandbox: "report", code: "curl -s http://in-each-tab.test/" });
  await Promise.all([page, ...tabs].map((tab) => see("in-each-tab.test", tab)));
  await Promise.all(tabs.map((tab) => tab.close()));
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
  const state = async (call, sandbox) => (await call("sandbox", { action: "status", sandbox })).structuredContent;
  assert.equal((await state(asAnalyst, "report")).state, "paused");
  assert.equal((await state(asOperator, "nightly")).error, "not_found");

  await page.getByLabel("Sandbox", { exact: true }).focus();
  await page.getByLabel("Sandbox", { exact: true }).selectOption("default / nightly");
  await see("sleep 999", region("Timeline"));
  await page.getByRole("button", { name: "Show all" }).click();
});

test("the table gives each tool's reach, and the charts what was used", async () => {
  await open("Reach");
  const row = (tool) => page.getByRole("row").filter({ has: page.getByRole("rowheader", { name: tool }) });
  await see(`from ${mounted}`, row("execute"));
  await see("API_TOKEN", row("execute"));
  await see("the package cache", row("install_package"));
  assert.doesNotMatch(await row("read_file").innerText(), /read-write|API_TOKEN|corp\.test/);
  await see("deny: left-pad", region("Package rules"));
  await see("api.corp.test", region("The host's network"));
  await picture("reach");

  await open("Usage");
  await see("nightly", region("By sandbox"));
  await see("EUR", region("By sandbox"));
  const heights = await region("Compute").locator("rect").evaluateAll((bars) => bars.map((bar) => bar.getBBox().height));
  assert.equal(heights.length, 25);
  assert.ok(heights[0] === 0 && Math.max(...heights) > 0);
  await picture("usage");
  await page.getByRole("button", { name: "7 days" }).press("Enter");
  await region("Compute").locator("rect").nth(8).waitFor({ state: "detached" });
  const { total, since } = await bulkhead("usage", "--since", "7d");
  await page.reload();
  await see(`From ${since}`);
  await see(total.vcpu_seconds.toLocaleString("en-US", { minimumFractionDigits: 3 }), region("Compute"));
  const clipped = (labels) => labels.filter((label) => label.getBBox().x < 0 || label.getBBox().x + label.getBBox().width > 560).length;
  assert.equal(await page.locator(".chart text").evaluateAll(clipped), 0);
});

test("a lost connection is shown until it is back", async () => {
  await page.route("**/api/reach*", (route) => route.abort(), { times: 1 });
  await open("Reach");
  await see("The server cannot be reached", page.getByRole("alert"));
  await see("What each tool may reach");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("the badge tells of a frozen server and of a log that is off, and a killed server's call is interrupted", async () => {
  await open("Activity");
  await see("live", status());
  server.signal("SIGSTOP");
  await see("not connected", status()).finally(() => server.signal("SIGCONT"));
  await see("live", status());
  await page.getByRole("alert").waitFor({ state: "detached" });

  const text = readFileSync(policy, "utf8");
  writeFileSync(policy, text.replace("audit: {", "audit: {enabled: false, "));
  await see("audit log off", status());
  writeFileSync(policy, text);
  await see("live", status());

  asAnalyst("execute", { sandbox: "report", code: "sleep 777" }).catch(() => {});
  const entry = region("Timeline").locator(".entry", { hasText: "sleep 777" });
  await see("running", entry);
  await server.stop("SIGKILL");
  server = await server.startAgain();
  await logIn(token);
  await see("interrupted", entry);
  await open("Reach");
});

test("a user sees only their own, with no host path and no action, until their token is revoked", async () => {
  await page.getByRole("button", { name: "Log out" }).press("Enter");
  await logIn(analyst.token);
  await see("/src", page.getByRole("table"));
  assert.ok(!(await page.content()).includes(scratch));

  await open("Activity");
  await see("paste.other.test", region("Timeline"));
  await card("report").waitFor();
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
