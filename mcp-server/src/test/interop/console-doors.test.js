// A sandbox's page, links and previews in Chromium, behind a proxy that ends TLS and after a log-in at an OAuth
// provider. The tests build on one another.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { createServer } from "node:tls";
import { MARKUP, connect, freePort, launch, newContext, newPage, picture, see } from "./browser.js";
import { startProvider } from "./provider.js";
import { packaged, scratch, serve } from "./servers.js";

const APP = `
const server = require("http").createServer((request, response) => {
  response.setHeader("Content-Type", "text/html");
  response.end('<body><script>new WebSocket(location.href.replace("http", "ws")).onmessage = (event) => document.body.append(event.data)</script>');
});
server.on("upgrade", (request, socket) => {
  const key = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const accept = require("crypto").createHash("sha1").update(key).digest("base64");
  socket.on("error", () => {});
  socket.write("HTTP/1.1 101 OK\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\nSec-WebSocket-Accept: " + accept + "\\r\\n\\r\\n\\x81\\x06pushed", "latin1");
});
await new Promise((resolve) => server.listen(3000, resolve));`;
const project = join(scratch, "project");
const complaints = [];
let provider, proxy, server, browser, context, page, origin, inside, call;

const region = (name) => page.getByRole("region", { name, exact: true });

before(async () => {
  mkdirSync(project);
  writeFileSync(join(project, "notes.txt"), "old\n");
  const policy = join(scratch, "doors.yaml");
  writeFileSync(policy, "defaults: {mounts: [{host: project, at: /app, access: review}]}\ntools: {execute: {ports: [3000]}}\n");
  const pem = execFileSync("openssl", "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout -".split(" "), { stdio: "pipe" });
  const port = await freePort();
  proxy = createServer({ key: pem, cert: pem }, (outer) => {
    const inner = dial(port, "127.0.0.1");
    outer.on("error", () => inner.destroy()).pipe(inner.on("error", () => outer.destroy())).pipe(outer);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  origin = `https://bulkhead.test:${proxy.address().port}`;
  inside = new URL(`http://127.0.0.1:${port}/mcp`);
  process.env.BULKHEAD_OAUTH_CLIENT_SECRET = "the secret";
  const client = { client_id: "console", client_secret: "the secret", redirect_uris: [`${origin}/`] };
  provider = await startProvider({ dev: { tenant: "red" } }, { clients: [client], format: "opaque" });
  provider.open();
  const flags = [
    ["--policy", policy, "--port", port, "--public-url", origin],
    ["--preview-url", origin.replace("bulkhead", "previews")],
    ["--oauth-issuer", provider.issuer, "--oauth-scope", "run", "--oauth-client-id", "console", "--oauth-introspect"],
  ];
  [server, browser] = await Promise.all([serve(packaged, ...flags.flat()), launch("--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")]);
  context = await newContext(browser, { ignoreHTTPSErrors: true });
  page = await newPage(context, complaints);
});

after(async () => {
  await Promise.all([call?.close(), browser?.close()]);
  await server?.stop();
  provider?.stop();
  proxy?.close();
});

test("a person logs in at the provider, and an answer that this tab did not ask for is refused", async () => {
  await page.goto(`${origin}/?code=planted&state=planted`);
  await see("not begun in this tab", page);
  await page.goto(`${origin}/#usage?span=week`);
  await page.getByRole("button", { name: "organization" }).click();
  await page.waitForURL(`${provider.issuer}/**`);
  await page.locator("[name=login]").fill("dev");
  await page.locator("[name=password]").fill("any");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Continue" }).click();
  await see("oauth:dev", page);
  assert.equal(page.url(), `${origin}/#usage?span=week`);
});

test("an opaque token is taken only if the provider says that it is active and for this server", async () => {
  const status = async (bearer) => (await fetch(new URL("/api/me", inside), { headers: { Authorization: `Bearer ${bearer}` } })).status;
  assert.equal(await status("made-up"), 401);
  assert.equal(await status(await provider.issue("dev", "console", "https://another.test/mcp")), 401);
  call = await connect(inside, await provider.issue("dev", "console", `${origin}/mcp`));
  const code = `echo '${MARKUP}' >'${MARKUP}'; echo '<script>alert(2)</script>' >/app/notes.txt; echo x >/app/unwanted`;
  assert.equal((await call("execute", { code })).structuredContent.exit_code, 0);
});

test("files are listed, downloaded and uploaded", async () => {
  await page.getByRole("link", { name: "Activity" }).click();
  await page.getByRole("link", { name: "Open: default" }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: `Download: ${MARKUP}` }).click()]);
  assert.equal(readFileSync(await download.path(), "utf8"), `${MARKUP}\n`);
  await page.getByLabel("Upload").setInputFiles({ name: "50% #1?.csv", mimeType: "text/csv", buffer: Buffer.from("a,b") });
  await see("Uploaded 50% #1?.csv", region("Files"));
  assert.equal((await call("read_file", { path: "50% #1?.csv" })).structuredContent.content, "a,b");
});

test("changes are shown as text, and only those that were shown are applied", async () => {
  const changes = region("Changes");
  const decide = async (verb) => {
    await changes.getByRole("button", { name: `${verb} these` }).click();
    await page.getByRole("dialog").getByRole("button", { name: verb }).click();
  };
  await see("+<script>alert(2)</script>", changes);
  await picture(page, "sandbox", { fullPage: true });
  await call("execute", { code: "echo unseen >>/app/notes.txt" });
  await decide("Apply");
  await changes.getByRole("alert").waitFor();
  assert.equal(readFileSync(join(project, "notes.txt"), "utf8"), "old\n");

  await changes.getByRole("button", { name: "Only: /app/unwanted" }).click();
  await see("Show all changes", changes);
  await decide("Discard");
  await see("Discarded 1 change", changes);
  await see("+unseen", changes);
  await decide("Apply");
  await see("Applied 1 change", changes);
  assert.match(readFileSync(join(project, "notes.txt"), "utf8"), /unseen/);
  assert.ok(!existsSync(join(project, "unwanted")));
});

test("the terminal runs a shell that knows its size, and its output stays text", async () => {
  await page.getByRole("button", { name: "New shell" }).click();
  const screen = page.frameLocator("iframe").locator(".xterm-rows");
  await see("$", screen);
  await screen.click({ force: true });
  await page.keyboard.type("cat '<'*; (( COLUMNS > 100 )) && echo wide-$((6 * 7)); exit 4\n");
  await see("wide-42", screen);
  await see("onerror=alert(1)>", screen);
  await see("ended with 4", screen);
  await picture(page, "terminal");
  assert.equal(await page.frameLocator("iframe").locator("img").count(), 0);
  assert.equal(await page.locator("#page :is(img, script)").count(), 0);
});

test("a preview carries pages and WebSockets, wakes its sandbox, and reaches nothing of the console's", async () => {
  await call("execute", { language: "javascript", code: APP });
  await page.getByRole("button", { name: "Preview: 3000" }).click();
  const [app] = await Promise.all([context.waitForEvent("page"), page.getByRole("link", { name: "Open port 3000" }).click()]);
  await see("pushed", app);
  assert.match(app.url(), /^https:\/\/[0-9a-f]+\.previews\.test:\d+\/$/);
  const reach = (url) => fetch(url).then((response) => response.text(), () => "blocked");
  assert.equal(await app.evaluate(reach, `${origin}/api/provider`), "blocked");
  assert.match(await app.evaluate(reach, "/api/provider"), /WebSocket/);
  assert.deepEqual(await app.evaluate(() => [document.cookie, sessionStorage.length, opener]), ["", 0, null]);

  await call("sandbox", { action: "pause" });
  await app.reload();
  await see("pushed", app);

  const stranger = await (await newContext(browser, { ignoreHTTPSErrors: true })).newPage();
  assert.equal((await stranger.goto(app.url())).status(), 403);
});

test("an upload link is a page to drop a file on, and a download link never shows a page", async () => {
  const link = async (action) => (await call("sandbox", { action, path: `${MARKUP}.html` })).structuredContent.url;
  await page.goto(await link("upload_link"));
  await see(`/workspace/${MARKUP}.html`, page);
  await picture(page, "upload");
  await page.evaluate((content) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([content], "dropped.html"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, MARKUP);
  await see("Stored 28 B", page);
  const url = await link("download_link");
  const [download] = await Promise.all([page.waitForEvent("download"), page.evaluate((target) => location.assign(target), url)]);
  assert.equal(readFileSync(await download.path(), "utf8"), MARKUP);
  assert.deepEqual(complaints, []);
});
