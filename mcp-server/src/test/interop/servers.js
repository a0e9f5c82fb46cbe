// Starts Bulkhead for the tests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const checkout = resolve(import.meta.dirname, "../../../..");
const target = join(checkout, "mcp-server/target");
export const scratch = mkdtempSync(join(tmpdir(), "bulkhead-interop-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const token = "interop-token";

const java = [
  process.env.JAVA_HOME ? join(process.env.JAVA_HOME, "bin/java") : "java",
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "--enable-native-access=ALL-UNNAMED",
  "--add-opens=java.base/java.lang=ALL-UNNAMED",
  "-cp",
  `${target}/quarkus-app/quarkus-run.jar:${target}/test-classes`,
];

/** The real transports with the tools of FixtureTools.java. */
export const fixtures = [...java, "dev.bulkhead.server.cli.FixtureMain"];

/** The product as Maven packaged it. */
export const packaged = [...java, "dev.bulkhead.server.cli.Main"];

/** The product, started as a user starts it. */
export const product = [join(checkout, "bulkhead")];

/** How to run one of the above, with a state folder of its own. */
export function commandLine([command, ...args], ...words) {
  return {
    command,
    args: [...args, ...words, "--state-dir", mkdtempSync(join(scratch, "state-"))],
    env: { ...process.env, BULKHEAD_TOKEN: token },
  };
}

/** `flags` go to `serve`, which takes any free port unless they name one. */
export async function serve(program, ...flags) {
  const port = flags.includes("--port") ? [] : ["--port", "0"];
  return start(commandLine(program, "serve", ...port, ...flags));
}

async function start({ command, args, env }) {
  const child = spawn(command, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(child, "exit");
  let banner = "";
  for await (const line of createInterface(child.stdout)) {
    banner += `${line}\n`;
    if (line.startsWith("For other clients")) {
      return {
        url: new URL(/URL: +(\S+)/.exec(banner)[1]),
        e2b: /E2B_API_URL=(\S+)/.exec(banner)?.[1],
        state: args.at(-1),
        signal: (name) => child.kill(name),
        stop: (name) => (child.kill(name), exit),
        startAgain: () => start({ command, args, env }),
      };
    }
  }
  throw new Error("The server ended before it printed its URL");
}
