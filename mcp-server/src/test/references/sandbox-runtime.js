// usage: node sandbox-runtime.js COMMAND RUNS
// Prints the milliseconds that each run takes, after as many runs again that are not counted.
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { spawn } from "node:child_process";
import { once } from "node:events";

const [command, runs] = [process.argv[2], Number(process.argv[3])];

await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
});
try {
  for (let run = -runs; run < runs; run++) {
    const start = performance.now();
    const child = spawn(await SandboxManager.wrapWithSandbox(command), {
      shell: true,
      stdio: ["ignore", "ignore", "inherit"],
    });
    const [code] = await once(child, "close");
    const millis = performance.now() - start;
    if (code !== 0) throw new Error(`${command} ended with ${code}`);
    SandboxManager.cleanupAfterCommand();
    if (run >= 0) console.log(millis);
  }
} finally {
  await SandboxManager.reset();
}
