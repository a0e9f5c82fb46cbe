"""With E2B_DOMAIN alone, over TLS. A proxy on loopback stands in for a wildcard name in DNS."""

import os
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading

from bulkhead import Server, eventually

PROGRAM = """
import sys
from e2b_code_interpreter import Sandbox
with Sandbox.create(proxy=sys.argv[1]) as sandbox:
    sandbox.files.write("a", "by name")
    print(sandbox.commands.run("cat a").stdout, sandbox.run_code("6 * 7").text)
    print(sandbox.get_host(8000).replace(sandbox.sandbox_id, "ID"))
"""


class Tunnel(socketserver.StreamRequestHandler):
    """Answers every CONNECT with a connection to the one server."""

    def handle(self):
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.request: upstream, upstream: self.request}
            while ready := select.select(list(other), [], [], 120)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(data)


def certify(folder, key="ec -pkeyopt ec_paramgen_curve:P-256"):
    def openssl(name, *more):
        words = f"req -x509 -newkey {key} -nodes -days 2 -keyout {name}.key -out {name}.pem"
        subprocess.run(["openssl", *words.split(), "-subj", f"/CN={name}", *more], cwd=folder, check=True, capture_output=True)

    openssl("authority")
    names = ["-addext", "subjectAltName=DNS:*.boxes.test", "-addext", "basicConstraints=CA:FALSE"]
    openssl("server", "-CA", "authority.pem", "-CAkey", "authority.key", *names)
    return ["--tls-cert", folder / "server.pem", "--tls-key", folder / "server.key"]


def test_routes_by_host_name(tmp_path):
    with (
        Server(tmp_path, "default", *certify(tmp_path)) as server,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy,
    ):
        proxy.target = int(server.port)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        variables = {
            **{name: value for name, value in os.environ.items() if not name.startswith("E2B_")},
            "E2B_DOMAIN": f"boxes.test:{server.port}",
            "E2B_API_KEY": server.key,
            "SSL_CERT_FILE": str(tmp_path / "authority.pem"),
        }
        address = f"http://127.0.0.1:{proxy.server_address[1]}"
        ran = subprocess.run([sys.executable, "-c", PROGRAM, address], env=variables, capture_output=True, text=True, timeout=300)
        proxy.shutdown()

        for key in ("rsa:2048", "ed25519"):
            certify(tmp_path, key)
            renewed = (tmp_path / "server.pem").read_text()
            eventually(lambda: ssl.get_server_certificate(("127.0.0.1", server.port)) == renewed)
    assert ran.stdout == f"by name 42\n8000-ID.boxes.test:{server.port}\n", ran.stderr
