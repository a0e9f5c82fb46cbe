"""Starts the packaged server for the tests, and asks it what the SDKs cannot."""

import importlib.metadata
import json
import os
import pathlib
import re
import subprocess
import time

import httpx
import pytest

CHECKOUT = pathlib.Path(__file__).resolve().parents[4]
JAVA = [
    os.path.join(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "--enable-native-access=ALL-UNNAMED",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    "-cp",
    str(CHECKOUT / "mcp-server/target/quarkus-app/quarkus-run.jar"),
    "dev.bulkhead.server.cli.Main",
]
SDK = tuple(map(int, importlib.metadata.version("e2b").split(".")))
newest_sdk = pytest.mark.skipif(SDK < (2, 68), reason="older SDKs have no such call")


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result


class Server:
    """`policy` is a shipped one's name, or YAML."""

    def __init__(self, folder, policy, *flags, env=None):
        self.state = folder / "state"
        if ":" in policy:
            (folder / "policy.yaml").write_text(policy)
            policy = str(folder / "policy.yaml")
        self.flags = ["--policy", policy, *flags]
        self.env = {**os.environ, **(env or {})}
        self.env.pop("BULKHEAD_TOKEN", None)
        self.log = folder / "stderr"
        self.port = "0"
        self.start()

    def start(self):
        words = ["serve", "--port", "0", "--e2b-port", self.port, "--state-dir", self.state, *self.flags]
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(JAVA + words, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True)
        banner = ""
        while "E2B_API_KEY" not in banner:
            line = self.process.stdout.readline()
            assert line, self.log.read_text()
            banner += line
        self.mcp, self.token, self.url, self.key = re.search(
            r"(?s)URL: +(\S+).*Token: +(\S+).*E2B_API_URL=(\S+).*E2B_API_KEY=(\S+)", banner
        ).groups()
        self.port = self.url.rsplit(":", 1)[1]
        self.options = {"api_url": self.url, "sandbox_url": self.url, "api_key": self.key}

    def stop(self):
        self.process.terminate()
        self.process.wait(120)
        self.process.stdout.close()
        assert "\tat " not in self.log.read_text(), self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop()

    def use(self, patch):
        """Points the SDKs here, as a user does."""
        patch.setenv("E2B_API_URL", self.url)
        patch.setenv("E2B_SANDBOX_URL", self.url)
        patch.setenv("E2B_API_KEY", self.key)
        return self

    def command(self, *words):
        return subprocess.run(
            [*JAVA, *words, "--state-dir", self.state], env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def new_token(self, tenant, role="user"):
        made = self.command("token", "create", "--tenant", tenant, "--user", "tester", "--role", role)
        return re.search(r"bh_[\w-]+", made)[0]

    def call(self, tool, **arguments):
        """Calls an MCP tool, and returns its structured result."""
        version = "2026-07-28"
        meta = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        answer = httpx.post(
            self.mcp,
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments, "_meta": meta}},
            headers={
                "Authorization": f"Bearer {self.token}",
                "Accept": "application/json, text/event-stream",
                "MCP-Protocol-Version": version,
                "Mcp-Method": "tools/call",
                "Mcp-Name": tool,
            },
            timeout=120,
        )
        return json.loads(re.findall(r"(?m)^(?:data: ?)?(\{.*)$", answer.text)[-1])["result"]["structuredContent"]

    def events(self, sandbox):
        lines = self.command("audit", "show", "--json", "--sandbox", sandbox).splitlines()
        return [{**record, **record["data"]} for record in map(json.loads, lines)]

    def port_request(self, sandbox, port, path="/", **headers):
        """What a client that could resolve the name from get_host would send."""
        return httpx.get(self.url + path, headers={"Host": sandbox.get_host(port), **headers}, timeout=60)
