import assert from "node:assert/strict";
import { test } from "node:test";
import { withEveryClient } from "./clients.js";
import { product } from "./servers.js";

withEveryClient("the real tools", product, ({ call }) => {
  test("write, run and read in microVMs", async () => {
    await call("write_file", { path: "numbers", content: "1\n2\n39\n" });
    const sum = await call("execute", { code: "awk '{ n += $1 } END { print n }' numbers | tee sum" });
    assert.equal(sum.structuredContent.stdout, "42\n");
    assert.equal((await call("read_file", { path: "sum" })).content[0].text, "42\n");
    assert.equal((await call("read_file", { path: "missing" })).isError, true);
    assert.equal((await call("sandbox", { action: "delete" })).isError, false);
  });
});
