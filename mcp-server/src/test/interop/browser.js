// The system's Chromium, and what the tests that drive it have in common.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { chromium } from "playwright-core";
import { packaged } from "./servers.js";

export const MARKUP = "<img src=x onerror=alert(1)>";

export function launch(...args) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v google-chrome"]).toString().trim();
  return chromium.launch({ executablePath, args });
}

/** A page whose script errors, dialogs and refusals by the content security policy go into `complaints`. */
export async function newPage(context, complaints) {
  const page = await context.newPage();
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => complaints.push(error));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && complaints.push(message.text()));
  return page;
}

export const newContext = (browser, options) =>
  browser.newContext({ viewport: { width: 1280, height: 720 }, locale: "en-US", ...options });

export const see = (text, within) => within.getByText(text).filter({ visible: true }).first().waitFor();

export async function logIn(page, bearer) {
  await page.getByLabel("Token").waitFor();
  await page.keyboard.type(bearer);
  await page.keyboard.press("Enter");
}

/** With SCREENSHOTS set to a folder, it leaves a picture there. */
export const picture = (page, name, options) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), ...options });

/** Runs a command on the server's state folder, and gives its JSON. */
export async function command(server, ...words) {
  const [java, ...flags] = packaged;
  const { stdout } = await promisify(execFile)(java, [...flags, ...words, "--json", "--state-dir", server.state]);
  return JSON.parse(stdout);
}

/** Gives a function that calls a tool. */
export async function connect(url, bearer) {
  const client = new Client({ name: "interop", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${bearer}` } };
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
  return Object.assign((name, args) => client.callTool({ name, arguments: args }), { close: () => client.close() });
}

/** For a server that has to know its address before it starts. */
export async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const port = String(probe.address().port);
  await once(probe.close(), "close");
  return port;
}
