"""Files, watches and signed URLs."""

import io
import random

import httpx
import pytest
from bulkhead import eventually, newest_sdk
from e2b import FileType, InvalidArgumentException, NotFoundException, SandboxException


@pytest.mark.parametrize(
    "content", [b"", b"\n", b"\r\n--", b"\xef\xbb\xbfa\r\n", random.Random(1).randbytes(3 << 20)], ids=len
)
def test_content_comes_back_as_it_went(sandbox, content):
    assert sandbox.files.write("a/b/content", content).path == "/home/user/a/b/content"
    assert sandbox.files.read("~/a/b/content", format="bytes") == content
    sandbox.files.write("/tmp/content", io.BytesIO(content))
    assert b"".join(sandbox.files.read("/tmp/content", format="stream")) == content


def test_many_files_keep_their_names(sandbox):
    names = ["plain", "with space", "é;=, ü", 'a"b', "back\\slash", "50%+?&#"]
    written = sandbox.files.write_files([{"path": f"names/{name}", "data": name} for name in names])
    assert [info.name for info in written] == names
    assert [entry.name for entry in sandbox.files.list("names")] == sorted(names)
    assert [sandbox.files.read(f"names/{name}") for name in names] == names


@newest_sdk
def test_takes_gzip(sandbox):
    sandbox.files.write("packed", "z" * 100_000, gzip=True)
    assert sandbox.files.read("packed", gzip=True) == "z" * 100_000


def test_entries_are_described_moved_and_removed(sandbox):
    assert (sandbox.files.make_dir("tree/inner"), sandbox.files.make_dir("tree/inner")) == (True, False)
    sandbox.commands.run("cd tree; printf abc >inner/file; chmod 750 inner/file; ln -s inner link")
    info = sandbox.files.get_info("tree/inner/file")
    assert (info.type, info.size, info.mode, info.permissions, info.owner) == (FileType.FILE, 3, 0o750, "-rwxr-x---", "user")
    assert info.modified_time.timestamp() == pytest.approx(sandbox.get_info().started_at.timestamp(), abs=3600 * 24)
    assert sandbox.files.get_info("tree/link").symlink_target == "inner"
    assert [entry.name for entry in sandbox.files.list("tree")] == ["inner", "link"]
    assert [entry.path[10:] for entry in sandbox.files.list("tree", depth=2)] == ["/tree/inner", "/tree/inner/file", "/tree/link"]

    assert sandbox.files.rename("tree", "moved/tree").path == "/home/user/moved/tree"
    sandbox.files.rename("moved/tree", "/tmp/tree")
    assert sandbox.commands.run("ls moved; cat /tmp/tree/link/file; stat -c %a /tmp/tree/inner/file").stdout == "abc750\n"
    sandbox.files.remove("/tmp/tree")
    assert not sandbox.files.exists("/tmp/tree")


def test_a_move_between_the_homes_two_names_loses_nothing(sandbox):
    sandbox.files.write("same/file", "kept")
    sandbox.files.rename("/home/user/same", "/workspace/same")
    with pytest.raises(InvalidArgumentException):
        sandbox.files.rename("/home/user/same", "/workspace/same/within")
    assert sandbox.files.read("same/file") == "kept"


def test_failures_have_the_sdks_types(sandbox):
    for missing in (sandbox.files.read, sandbox.files.list, sandbox.files.get_info, sandbox.files.watch_dir):
        with pytest.raises(NotFoundException):
            missing("missing")
    with pytest.raises(InvalidArgumentException, match="is a folder"):
        sandbox.files.read("/tmp")
    for outside in (lambda: sandbox.files.write("/etc/motd", "", user="root"), lambda: sandbox.files.remove("/home/user")):
        with pytest.raises(SandboxException, match="only /workspace, /tmp"):
            outside()


def test_a_watcher_tells_each_kind_of_change(sandbox):
    sandbox.files.make_dir("watched/inner")
    watcher = sandbox.files.watch_dir("watched", recursive=True)

    def after(command):
        sandbox.commands.run(command, cwd="watched")
        return [(event.type.value, event.name) for event in watcher.get_new_events()]

    assert after("echo 1 >inner/a") == [("create", "inner/a"), ("write", "inner/a")]
    assert after("echo 2 >inner/a") == [("write", "inner/a")]
    assert after("chmod +x inner/a") == [("chmod", "inner/a")]
    assert after("mv inner/a b") == [("rename", "inner/a"), ("create", "b")]
    assert after("rm b") == [("remove", "b")]
    assert after("true") == []
    watcher.stop()


def test_a_signed_url_opens_one_path_one_way_for_a_time(sandbox):
    upload = sandbox.upload_url("signed")
    assert httpx.post(upload, files={"file": ("/home/user/other", b"sent")}, timeout=60).status_code == 200
    assert not sandbox.files.exists("other")
    download = sandbox.download_url("signed", use_signature_expiration=3)
    answer = httpx.get(download, timeout=60)
    assert (answer.text, answer.headers["Content-Disposition"][:10]) == ("sent", "attachment")

    assert httpx.get(upload).status_code == 401
    assert httpx.post(download, content=b"x").status_code == 401
    assert httpx.get(download.replace("path=signed", "path=other")).status_code == 401
    eventually(lambda: "expired" in httpx.get(download).text)
