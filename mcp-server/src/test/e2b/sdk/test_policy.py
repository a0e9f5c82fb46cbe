"""The policy, the tokens and the audit log hold for this API as for MCP."""

import socket

import httpx
import pytest
from bulkhead import Server, eventually
from conftest import SECRET
from e2b import ALL_TRAFFIC, AuthenticationException, CommandExitException, NotFoundException, SandboxException
from e2b_code_interpreter import Sandbox

WEB_SERVER = """
import http.server
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers['Upgrade']:
            self.send_response(101); self.end_headers(); return self.wfile.write(self.rfile.readline().upper())
        self.send_response(200); self.end_headers(); self.wfile.write(str(self.headers).encode())
listener = http.server.HTTPServer(('127.0.0.1', 8000), Echo)
print('ready', flush=True)
listener.serve_forever()
"""


def start_web_server(sandbox):
    sandbox.files.write("server.py", WEB_SERVER)
    command = sandbox.commands.run("python3 server.py", background=True, timeout=0)
    next(iter(command))
    return command


def reached(sandbox, site):
    hosts = "one.test two.test unlisted.test"
    return sandbox.commands.run(f"for h in {hosts}; do curl -so /dev/null $h:{site} && echo $h; done; true").stdout.split()


def test_network_options_narrow_and_never_widen(server, site):
    with Sandbox.create("base", network={"allow_out": ["unlisted.test", "one.test"], "deny_out": [ALL_TRAFFIC]}) as sandbox:
        assert reached(sandbox, site) == ["one.test"]
        sandbox.update_network({"allow_out": ["two.test"], "deny_out": ["127.0.0.0/8"]})
        assert reached(sandbox, site) == ["two.test"]
        sandbox.update_network({})
        assert reached(sandbox, site) == ["one.test", "two.test"]

        sandbox.update_network({"allow_internet_access": False})
        sandbox.pause()
        (fork,) = sandbox.connect().fork()
        with fork, pytest.raises(CommandExitException, match="own network options"):
            fork.commands.run("curl -sS packages.bulkhead.internal")
        through_mcp = server.call("execute", sandbox=sandbox.sandbox_id, code=f"curl -s one.test:{site}")
        assert (through_mcp["exit_code"], through_mcp["stdout"]) == (6, "")


def test_it_is_an_ordinary_sandbox(server, sandbox):
    sandbox.files.write("shared", "from e2b")
    name = sandbox.sandbox_id
    assert server.call("read_file", sandbox=name, path="/home/user/shared")["content"] == "from e2b"
    server.call("execute", sandbox=name, code="echo from mcp >shared")
    assert sandbox.commands.run("cat shared", user="root", cwd="/home/user").stdout == "from mcp\n"

    starts = [event for event in server.events(name) if event["type"] == "call.start" and event.get("via") == "e2b"]
    assert [(event["tool"], event.get("kind"), event.get("as_root")) for event in starts] == [
        ("execute", "create", None),
        ("write_file", None, None),
        ("execute", "bash", True),
    ]


def test_no_way_out_shows_a_secret(server, sandbox):
    notebook = Sandbox.connect(sandbox.sandbox_id)
    sandbox.files.write(f"leak/{SECRET}", SECRET)
    cell = notebook.run_code(f"display({{'{SECRET}': '{SECRET}'}}); print('{SECRET}'); raise Exception('{SECRET}')")
    shown = [
        cell.to_json(),
        sandbox.commands.run(f"printf {SECRET[:9]}; sleep 0.2; printf {SECRET[9:]}").stdout,
        str(sandbox.files.list("leak")),
    ]
    assert all(SECRET not in text and "[redacted KEY]" in text for text in shown), shown
    assert sandbox.files.read(f"leak/{SECRET}") == "*" * len(SECRET)


def test_a_port_needs_the_traffic_token_and_the_policy(server, sandbox):
    command = start_web_server(sandbox)
    token = {"E2B-Traffic-Access-Token": sandbox.traffic_access_token}
    assert sandbox.get_host(8000) == f"8000-{sandbox.sandbox_id}.localhost:{server.port}"
    answer = server.port_request(sandbox, 8000, **token)
    assert answer.status_code == 200 and "localhost:8000" in answer.text and sandbox.traffic_access_token not in answer.text
    in_browser = server.port_request(sandbox, 8000, f"/?bulkhead_preview={sandbox.traffic_access_token}", Accept="text/html")
    assert (in_browser.status_code, "HttpOnly" in in_browser.headers["Set-Cookie"]) == (302, True)

    assert server.port_request(sandbox, 8000).status_code == 403
    assert "tools.execute.ports" in server.port_request(sandbox, 8001, **token).text
    with socket.create_connection(("127.0.0.1", server.port), 60) as browser:
        head = {"Host": sandbox.get_host(8000), "Connection": "Upgrade", "Upgrade": "websocket", **token}
        browser.sendall("".join(["GET / HTTP/1.1\r\n", *(f"{name}: {value}\r\n" for name, value in head.items()), "\r\n"]).encode())
        assert browser.recv(4096).startswith(b"HTTP/1.1 101")
        browser.sendall(b"ping\n")
        assert browser.recv(4096) == b"PING\n"

    # That token runs no code.
    for port, path in ((49983, "/process.Process/List"), (49999, "/execute")):
        headers = {"Host": sandbox.get_host(port), "X-Access-Token": sandbox.traffic_access_token, **token}
        assert httpx.post(server.url + path, json={"code": "1"}, headers=headers).status_code == 401
    command.kill()


def test_tenants_are_apart_and_keys_end_with_their_token(server, sandbox):
    token = server.new_token("other")
    with pytest.raises(NotFoundException):
        Sandbox.connect(sandbox.sandbox_id, api_key=token)
    assert not Sandbox.kill(sandbox.sandbox_id, api_key=token)
    with pytest.raises(SandboxException, match="may not use sandboxes"):
        Sandbox.create(api_key=server.new_token("default", "auditor"))

    theirs = Sandbox.create(api_key=token)
    assert [info.sandbox_id for info in Sandbox.list(api_key=token).next_items()] == [theirs.sandbox_id]
    crossed = {"Host": sandbox.get_host(49983), "X-Access-Token": theirs._envd_access_token}
    assert httpx.get(server.url + "/health", headers=crossed).status_code == 401

    link = theirs.download_url("/etc/hostname")
    assert httpx.get(link, timeout=60).status_code == 200
    server.command("token", "revoke", token)
    with pytest.raises(AuthenticationException):
        theirs.commands.run("true")
    assert httpx.get(link).status_code == 401


STRICT = """
tools:
  execute: {ports: [8000], isolation: process}
  write_file: {approve: true}
  read_file: {enabled: false}
  sandbox: {actions: [list, delete]}
"""


def test_each_request_has_only_its_tools_grants(tmp_path, monkeypatch):
    with Server(tmp_path, STRICT).use(monkeypatch) as server, Sandbox.create() as sandbox:
        assert sandbox.commands.run("whoami; echo a >/home/user/a; cat /workspace/a").stdout == "user\na\n"
        for refused, cause in [
            (lambda: sandbox.commands.run("true", user="root"), "tools.execute.sudo"),
            (lambda: sandbox.files.read("a"), "read_file"),
            (lambda: sandbox.files.list("."), "read_file"),
            (lambda: sandbox.files.write("a", ""), "approv"),
            (lambda: sandbox.files.remove("a"), "approv"),
            (sandbox.pause, "tools.sandbox.actions"),
            (sandbox.create_snapshot, "tools.sandbox.actions"),
        ]:
            with pytest.raises(SandboxException, match=cause):
                refused()
        token = {"E2B-Traffic-Access-Token": sandbox.traffic_access_token}
        assert "allow preview" in server.port_request(sandbox, 8000, **token).text
        assert "allow download_link" in httpx.get(sandbox.download_url("a")).text


def test_sandboxes_outlast_their_server(tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    flags = ["--e2b-public-ports", "--mount", f"{project}:/project:review"]
    with Server(tmp_path, "tools: {execute: {ports: [8000]}}", *flags).use(monkeypatch) as server:
        sandbox = Sandbox.create(timeout=900)
        private = Sandbox.create(network={"allow_public_traffic": False})
        start_web_server(sandbox).disconnect()
        sandbox.run_code("kept = 1")
        server.stop()
        server.start()
        assert sandbox.run_code("kept").text == "1"
        assert server.port_request(sandbox, 8000).status_code == 200
        assert server.port_request(private, 8000).status_code == 403

        # A time-out does not take changes that wait for review.
        sandbox.files.write("/project/new", "unapplied")
        sandbox.set_timeout(0)
        eventually(lambda: sandbox.get_info().state == "paused")
        assert sandbox.connect().files.read("/project/new") == "unapplied"
