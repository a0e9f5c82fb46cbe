"""Requests that no SDK sends get a clear refusal, and change nothing."""

import json
import struct

import httpx
import pytest

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
STREAM = {"Content-Type": "application/connect+json"}


@pytest.fixture
def daemon(server, sandbox):
    headers = {"Host": sandbox.get_host(49983), "X-Access-Token": sandbox._envd_access_token}
    with httpx.Client(base_url=server.url, headers=headers, timeout=60) as client:
        yield client


def framed(message):
    return struct.pack(">BI", 0, len(json.dumps(message))) + json.dumps(message).encode()


@pytest.mark.parametrize(
    "body, cause",
    [
        (b"[", "not a JSON object"),
        (b" " * (9 << 20), "8 MiB"),
        (b'{"templateID": "base", "timeout": -1}', "timeout takes a whole number"),
        (b'{"templateID": "base", "metadata": {"a": 1}}', "takes text"),
        (b'{"templateID": "base", "network": {"denyOut": ["a.test:80"]}}', "has a port"),
        (b'{"templateID": "base", "network": {"dnsServers": ["192.0.2.1"]}}', "network.hosts"),
        (b'{"templateID": "../base"}', "no such template"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_creation_makes_no_sandbox(server, body, cause):
    before = server.call("sandbox", action="list")["sandboxes"]
    answer = httpx.post(server.url + "/sandboxes", content=body, headers={"X-API-Key": server.key}, timeout=60)
    assert answer.is_client_error and cause in answer.json()["message"]
    assert len(server.call("sandbox", action="list")["sandboxes"]) == len(before)


def test_an_upload_that_is_cut_short_leaves_the_file(daemon, sandbox):
    sandbox.files.write("whole", "before")
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="whole"\r\n\r\nhalf'
    assert daemon.post("/files", content=part, headers=FORM).is_error
    assert daemon.post("/files?path=whole", content=b"\x1f\x8b\x08\0\0\0\0\0\0\0", headers={"Content-Encoding": "gzip"}).is_error
    assert sandbox.files.read("whole") == "before"
    assert daemon.post("/files", content=part + b"\r\n--b--\r\n", headers=FORM).is_success
    assert sandbox.files.read("whole") == "half"


def test_a_message_that_is_cut_short_runs_nothing(daemon, sandbox):
    message = framed({"process": {"cmd": "touch", "args": ["ran"]}})
    for broken in (message[:3], message[:-1], message[:4] + b"\xff" + message[5:], b"\1" + message[1:]):
        assert b"invalid_argument" in daemon.post("/process.Process/Start", content=broken, headers=STREAM).content
    assert not sandbox.files.exists("ran")
    assert b"exit status 0" in daemon.post("/process.Process/Start", content=message, headers=STREAM).content
    assert sandbox.files.exists("ran")


def test_a_command_is_found_by_its_tag_and_terminated(daemon):
    start = {"process": {"cmd": "sh", "args": ["-c", "trap 'exit 7' TERM; echo; while :; do sleep 1; done"]}, "tag": "mine"}
    with daemon.stream("POST", "/process.Process/Start", content=framed(start), headers=STREAM) as events:
        parts = events.iter_bytes()
        assert any(b"stdout" in part for part in parts)
        assert daemon.post("/process.Process/SendSignal", json={"process": {"tag": "mine"}, "signal": "SIGNAL_SIGTERM"}).is_success
        assert b"exit status 7" in b"".join(parts)
