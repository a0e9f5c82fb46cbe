// E2B's SDKs for JavaScript, which are told of the server by their environment variables alone.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Sandbox } from "@e2b/code-interpreter";
import * as e2b from "e2b";
import { packaged, scratch, serve, token } from "./servers.js";

let server;
let sandbox;

before(async () => {
  writeFileSync(join(scratch, "e2b.yaml"), "tools: {execute: {sudo: true}}");
  server = await serve(packaged, "--e2b-port", "0", "--policy", join(scratch, "e2b.yaml"));
  const key = `e2b_${Buffer.from(token).toString("hex")}`;
  Object.assign(process.env, { E2B_API_URL: server.e2b, E2B_SANDBOX_URL: server.e2b, E2B_API_KEY: key });
  sandbox = await Sandbox.create({ timeoutMs: 900_000, metadata: { "a b": "c&d=%" }, envs: { OF_SANDBOX: "s" } });
});

after(() => server.stop());

test("commands stream, fail, take input and are killed", async () => {
  const pieces = [];
  const result = await sandbox.commands.run("whoami; echo $OF_SANDBOX", { user: "root", onStdout: (text) => pieces.push(text) });
  assert.deepEqual([result.stdout, pieces.join("")], ["root\ns\n", "root\ns\n"]);
  await assert.rejects(sandbox.commands.run("exit 3"), (error) => error instanceof e2b.CommandExitError && error.exitCode === 3);
  await assert.rejects(sandbox.commands.run("sleep 600", { timeoutMs: 500 }), e2b.TimeoutError);

  const reader = await sandbox.commands.run("cat", { background: true, stdin: true });
  await reader.disconnect();
  const again = await sandbox.commands.connect(reader.pid);
  await sandbox.commands.sendStdin(reader.pid, "é");
  await sandbox.commands.closeStdin(reader.pid);
  assert.equal((await again.wait()).stdout, "é");

  const sleeper = await sandbox.commands.run("sleep 600", { background: true });
  assert.ok((await sandbox.commands.list()).some((command) => command.pid === sleeper.pid));
  assert.deepEqual([await sleeper.kill(), await sleeper.kill()], [true, false]);
});

test("a terminal is typed into and resized", async () => {
  let shown = "";
  const terminal = await sandbox.pty.create({ cols: 80, rows: 24, onData: (bytes) => (shown += Buffer.from(bytes)) });
  await sandbox.pty.resize(terminal.pid, { cols: 90, rows: 30 });
  await sandbox.pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
  await terminal.wait();
  assert.match(shown, /30 90/);
});

test("files are written, listed, moved, watched and removed", async () => {
  await sandbox.files.makeDir("work");
  const { promise: seen, resolve } = Promise.withResolvers();
  const watch = await sandbox.files.watchDir("work", resolve);
  await sandbox.files.write([
    { path: 'work/a "é"', data: "text" },
    { path: "work/b", data: new Uint8Array([0, 255]).buffer },
  ]);
  assert.equal((await seen).type, "create");
  await watch.stop();

  assert.deepEqual((await sandbox.files.list("work")).map((entry) => [entry.name, entry.size]), [['a "é"', 4], ["b", 2]]);
  await sandbox.files.rename("work/b", "c");
  assert.deepEqual([...(await sandbox.files.read("c", { format: "bytes" }))], [0, 255]);
  await sandbox.files.remove("work");
  await assert.rejects(sandbox.files.getInfo("work"), e2b.FileNotFoundError);

  const form = new FormData();
  form.append("file", new Blob(["sent"]), "anything");
  assert.equal((await fetch(await sandbox.uploadUrl("signed"), { method: "POST", body: form })).status, 200);
  assert.equal(await (await fetch(await sandbox.downloadUrl("signed", { useSignatureExpiration: 60 }))).text(), "sent");
});

test("cells give output, results and errors in their contexts", async () => {
  const context = await sandbox.createCodeContext({ language: "javascript" });
  const cell = await sandbox.runCode("const x = 2; console.log('out'); [x]", { context });
  assert.deepEqual([cell.logs.stdout, cell.text], [["out\n"], "[ 2 ]"]);
  await sandbox.restartCodeContext(context);
  assert.equal((await sandbox.runCode("x", { context })).error.name, "ReferenceError");
  await sandbox.removeCodeContext(context);
  assert.equal((await sandbox.listCodeContexts()).length, 3);
  assert.equal((await sandbox.runCode("6 * 7")).text, "42");
  assert.deepEqual((await sandbox.runCode("pwd", { language: "bash" })).logs.stdout, ["/home/user\n"]);
});

test("a sandbox is found, measured, copied, paused and killed", async () => {
  const [found] = await Sandbox.list({ query: { metadata: { "a b": "c&d=%" }, state: ["running", "paused"] } }).nextItems();
  assert.deepEqual([found.sandboxId, found.templateId], [sandbox.sandboxId, "code-interpreter-v1"]);
  await sandbox.setTimeout(600_000);
  assert.ok(Math.abs((await sandbox.getInfo()).endAt - Date.now() - 600_000) < 60_000);
  assert.ok((await sandbox.getMetrics())[0].memTotal > 0);

  await sandbox.runCode("kept = 'memory'");
  const { snapshotId } = await sandbox.createSnapshot();
  const copy = await Sandbox.create(snapshotId);
  assert.equal((await copy.runCode("kept")).text, "memory");
  assert.deepEqual([await copy.pause(), await copy.isRunning()], [true, false]);
  assert.equal(await (await Sandbox.connect(copy.sandboxId)).isRunning(), true);

  await Promise.all([copy.kill(), sandbox.kill(), Sandbox.deleteSnapshot(snapshotId)]);
  await assert.rejects(Sandbox.connect(copy.sandboxId), e2b.SandboxNotFoundError);
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${"0".repeat(40)}` }), e2b.AuthenticationError);
});
