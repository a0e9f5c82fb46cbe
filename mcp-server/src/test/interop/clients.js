// Both TypeScript clients on every transport.
import { after, before, describe } from "node:test";
import * as current from "@modelcontextprotocol/client";
import * as currentStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { commandLine, serve, token } from "./servers.js";

const sdk = {
  Client,
  SSEClientTransport,
  StdioClientTransport,
  StreamableHTTPClientTransport,
  call: (client, params, options) => client.callTool(params, undefined, options),
  onQuestion: (client, handler) => client.setRequestHandler(ElicitRequestSchema, handler),
};
const client = {
  ...current,
  ...currentStdio,
  call: (client, params, options) => client.callTool(params, options),
  onQuestion: (client, handler) => client.setRequestHandler("elicitation/create", handler),
};
const capabilities = { elicitation: { form: {} } };
const stateless = { versionNegotiation: { mode: { pin: "2026-07-28" } } };
const authorized = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };

const transports = {
  stdio: (library, program) => new library.StdioClientTransport(commandLine(program, "stdio")),
  "Streamable HTTP": (library, _, url) => new library.StreamableHTTPClientTransport(url, authorized),
  SSE: (library, _, url) => new library.SSEClientTransport(new URL("/sse", url), authorized),
};

const pairs = [
  ...Object.keys(transports).map((transport) => ["@modelcontextprotocol/sdk", sdk, transport]),
  ...Object.keys(transports).map((transport) => ["@modelcontextprotocol/client", client, transport]),
  ["@modelcontextprotocol/client at 2026-07-28", client, "stdio", stateless],
  ["@modelcontextprotocol/client at 2026-07-28", client, "Streamable HTTP", stateless],
];

/**
 * Declares the same tests for each pair of client and transport. `declare` gets `tools()`,
 * `call(name, arguments, requestOptions)` and `errors`, the protocol errors that the client has seen.
 */
export function withEveryClient(title, program, declare) {
  describe(title, () => {
    let server;
    before(async () => (server = await serve(program)));
    after(() => server?.stop());

    for (const [name, library, transport, options] of pairs) {
      describe(`${name} over ${transport}`, { timeout: 300_000 }, () => {
        const connection = new library.Client({ name: "interop", version: "1" }, { ...options, capabilities });
        library.onQuestion(connection, ({ params }) => ({ action: "accept", content: { approve: params.message === "Allow this?" } }));
        const errors = [];
        connection.onerror = (error) => errors.push(error);
        before(() => connection.connect(transports[transport](library, program, server.url)));
        after(() => connection.close());
        declare({
          errors,
          tools: async () => (await connection.listTools()).tools,
          call: (name, args = {}, options = {}) => library.call(connection, { name, arguments: args }, options),
        });
      });
    }
  });
}
