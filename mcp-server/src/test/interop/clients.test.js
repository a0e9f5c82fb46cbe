import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { withEveryClient } from "./clients.js";
import { fixtures } from "./servers.js";

withEveryClient("the transports", fixtures, ({ tools, call, errors }) => {
  test("lists tools with their hints", async () => {
    const echo = (await tools()).find((tool) => tool.name === "echo");
    assert.equal(echo.annotations.readOnlyHint, true);
  });

  test("carries any text there and back", async () => {
    const text = "snö ☃ 𝄞\n\u0000\u2028".repeat(50_000);
    assert.deepEqual((await call("echo", { text })).structuredContent, { text });
  });

  test("reports progress, answers 50 calls meanwhile, and cancels", async () => {
    const name = randomUUID();
    const cancel = new AbortController();
    const progress = Promise.withResolvers();
    const slow = call("wait", { name }, { signal: cancel.signal, onprogress: progress.resolve });
    assert.equal((await Promise.race([progress.promise, slow])).message, `waiting for ${name}`);

    const counts = [...Array(50).keys()];
    const answers = await Promise.all(counts.map((count) => call("echo", { count })));
    assert.deepEqual(answers.map((answer) => answer.structuredContent.count), counts);

    cancel.abort();
    await assert.rejects(slow);
    assert.equal((await call("wait", { name: `${name} cancelled` })).isError, false);
  });

  test("asks the person before a call", async () => {
    assert.equal((await call("guarded", { name: "this" })).content[0].text, "GRANTED");
    assert.equal((await call("guarded", { name: "that" })).content[0].text, "DECLINED");
  });

  test("gets an error for an oversized message and goes on", async () => {
    assert.deepEqual(errors, []);
    await assert.rejects(call("echo", { text: "x".repeat(33 << 20) }), /larger than 32 MiB/);
    assert.equal((await call("test_simple_text")).content[0].text, "Some text.");
  });
});
