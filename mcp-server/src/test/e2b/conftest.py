import http.server
import threading

import pytest
from bulkhead import Server
from e2b import Sandbox

SECRET = "c0rrect-horse-battery"
POLICY = """
network: {hosts: {one.test: 127.0.0.1, two.test: 127.0.0.1, unlisted.test: 127.0.0.1}}
secrets: {KEY: {from-env: TEST_KEY, hosts: [one.test]}}
tools:
  execute:
    packages: cache
    sudo: true
    ports: [8000]
    egress: {allow: ["one.test:%d", "two.test:%d"]}
"""


class Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site():
    """The port of a web server on loopback, which the policy calls one.test and two.test."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Greeter) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener.server_port
        listener.shutdown()


@pytest.fixture(scope="session")
def usual_server(tmp_path_factory, site):
    with Server(tmp_path_factory.mktemp("usual"), POLICY % (site, site), env={"TEST_KEY": SECRET}) as started:
        yield started


@pytest.fixture(scope="session")
def shipped_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("shipped"), "e2b") as started:
        yield started


@pytest.fixture
def server(usual_server, monkeypatch):
    return usual_server.use(monkeypatch)


@pytest.fixture
def shipped(shipped_server, monkeypatch):
    """A server under the policy e2b."""
    return shipped_server.use(monkeypatch)


@pytest.fixture(scope="module")
def lasting_sandbox(usual_server):
    with pytest.MonkeyPatch.context() as patch:
        usual_server.use(patch)
        made = Sandbox.create(timeout=1800, envs={"OF_SANDBOX": "s"})
    yield made
    made.kill()


@pytest.fixture
def sandbox(server, lasting_sandbox):
    """One for all tests of a file."""
    return lasting_sandbox
