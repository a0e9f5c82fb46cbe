"""The control API."""

import asyncio
import datetime

import pytest
from bulkhead import eventually, newest_sdk
from e2b import (
    AsyncSandbox,
    AuthenticationException,
    NotFoundException,
    Sandbox,
    SandboxException,
    SandboxQuery,
    SandboxState,
    Template,
    TimeoutException,
)


def ids(**query):
    pages = Sandbox.list(query=SandboxQuery(**query), limit=1)
    found = []
    while pages.has_next:
        found += [info.sandbox_id for info in pages.next_items()]
    return found


def seconds_left(sandbox):
    return (sandbox.get_info().end_at - datetime.datetime.now(datetime.timezone.utc)).total_seconds()


def test_is_made_listed_paused_resumed_and_killed(server):
    odd = "a&b=c +%20/é"
    first = Sandbox.create(metadata={"run": "listed", odd: odd}, timeout=600)
    second = Sandbox.create(metadata={"run": "listed"})
    info = first.get_info()
    assert (info.template_id, info.state, info.metadata[odd], info.cpu_count) == ("base", SandboxState.RUNNING, odd, 1)
    assert 550 < seconds_left(first) <= 600
    assert ids(metadata={"run": "listed"}) == [second.sandbox_id, first.sandbox_id]
    assert ids(metadata={odd: odd}) == [first.sandbox_id]
    assert ids(metadata={"run": "other"}) == []

    reader = first.commands.run("read -r line; echo got $line", background=True, stdin=True, timeout=0)
    reader.disconnect()
    first.pause()
    assert not first.is_running()
    assert ids(metadata={"run": "listed"}, state=[SandboxState.PAUSED]) == [first.sandbox_id]
    with pytest.raises(TimeoutException):
        first.commands.run("true")

    again = Sandbox.connect(first.sandbox_id, timeout=900)
    assert 850 < seconds_left(again) <= 900
    following = again.commands.connect(reader.pid)
    again.commands.send_stdin(reader.pid, "on\n")
    assert following.wait().stdout == "got on\n"

    assert (first.kill(), first.kill(), second.kill()) == (True, False, True)
    assert not first.is_running()
    with pytest.raises(NotFoundException):
        Sandbox.connect(first.sandbox_id)


def test_its_time_out_kills_or_pauses_it(server):
    doomed = Sandbox.create()
    Sandbox.connect(doomed.sandbox_id, timeout=5)
    assert seconds_left(doomed) > 200
    waiting = doomed.commands.run("sleep 600", background=True, timeout=0)
    doomed.set_timeout(1)
    with pytest.raises(TimeoutException):
        waiting.wait()
    eventually(lambda: doomed.sandbox_id not in str(server.call("sandbox", action="list")))

    kept = Sandbox.create(timeout=1, lifecycle={"on_timeout": "pause", "auto_resume": True})
    eventually(lambda: kept.get_info().state == SandboxState.PAUSED)
    assert kept.commands.run("echo awake").stdout == "awake\n"
    assert kept.get_info().state == SandboxState.RUNNING
    kept.kill()


def test_a_snapshot_is_a_template(server):
    with Sandbox.create(envs={"KEPT": "k"}) as source:
        source.files.write("note", "then")
        running = source.commands.run("read -r; echo across", background=True, stdin=True)
        snapshot = source.create_snapshot().snapshot_id
        source.commands.send_stdin(running.pid, "\n")
        assert running.wait().stdout == "across\n"
        source.files.write("note", "now")
        assert [found.snapshot_id for found in source.list_snapshots().next_items()] == [snapshot]
    with Sandbox.create(snapshot) as copy:
        assert copy.commands.run("cat note; echo $KEPT").stdout == "thenk\n"
        assert [command.pid for command in copy.commands.list()] == [running.pid]
    assert (Sandbox.delete_snapshot(snapshot), Sandbox.delete_snapshot(snapshot)) == (True, False)


def test_tells_its_load(sandbox):
    busy = sandbox.commands.run("while :; do :; done", background=True)
    sample = sandbox.get_metrics()[-1]
    busy.kill()
    assert sample.cpu_used_pct > 20 and 0 < sample.mem_used < sample.mem_total <= 1 << 30
    assert sample.disk_total == 4 << 30
    assert sandbox.get_metrics(end=datetime.datetime.now() - datetime.timedelta(hours=1)) == []


def test_what_is_not_served_says_what_to_use(server):
    with pytest.raises(SandboxException, match="tools.execute.templates"):
        Sandbox.create("no-such-template")
    with pytest.raises(SandboxException, match="`servers` in the policy"):
        Sandbox.create("base", mcp={"duckduckgo": {}})
    with pytest.raises(Exception, match="bulkhead template build") as refusal:
        Template.build(Template().from_base_image(), "mine")
    assert refusal.type.__name__ == "BuildException"
    with pytest.raises(AuthenticationException):
        Sandbox.create(api_key="e2b_" + "0" * 40)


@newest_sdk
def test_forks_retention_and_repeated_requests(server):
    with Sandbox.create(idempotency_key="once") as source:
        assert Sandbox.create(idempotency_key="once").sandbox_id == source.sandbox_id
        source.files.write("note", "shared")
        (fork,) = source.fork()
        assert fork.files.read("note") == "shared"
        with pytest.raises(SandboxException, match="together with its memory"):
            fork.pause(keep_memory=False)
        assert (fork.pause(), fork.pause()) == (True, False)
        fork.set_paused_retention(3600)
        assert fork.get_info().paused_expires_at - fork.get_info().end_at == datetime.timedelta(hours=1)
        fork.kill()
    with pytest.raises(SandboxException, match="tools.execute.limits"):
        Sandbox.create(memory_mb=8192)


def test_the_async_client(server):
    async def work():
        async with await AsyncSandbox.create() as sandbox:
            results = await asyncio.gather(*(sandbox.commands.run(f"echo {n}") for n in range(8)))
            assert [result.stdout for result in results] == [f"{n}\n" for n in range(8)]

            events = asyncio.Queue()
            watch = await sandbox.files.watch_dir("/home/user", on_event=events.put_nowait)
            await sandbox.files.write("seen", "x")
            event = await asyncio.wait_for(events.get(), 30)
            assert (event.name, event.type.value) == ("seen", "create")
            await watch.stop()

            await sandbox.pause()
            again = await AsyncSandbox.connect(sandbox.sandbox_id)
            assert await again.files.read("seen") == "x"

    asyncio.run(work())
