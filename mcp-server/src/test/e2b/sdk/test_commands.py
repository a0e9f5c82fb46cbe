"""Commands and terminals."""

import pytest
from bulkhead import eventually, newest_sdk
from e2b import CommandExitException, InvalidArgumentException, NotFoundException, PtySize, TimeoutException


def test_runs_as_user_at_home_and_keeps_no_state(sandbox):
    result = sandbox.commands.run("whoami; pwd; echo $HOME $OF_SANDBOX $OWN; export LEFT=1; cd /", envs={"OWN": "'o\""})
    assert (result.stdout, result.stderr) == ("user\n/home/user\n/home/user s 'o\"\n", "")
    assert not result.error
    assert sandbox.commands.run("echo $PWD $LEFT$OWN").stdout == "/home/user\n"
    assert sandbox.commands.run("pwd", cwd="/tmp").stdout == "/tmp\n"
    assert sandbox.commands.run("whoami; pwd", user="root").stdout == "root\n/root\n"
    sandbox.files.write(".profile", "export FROM_PROFILE=p")
    assert sandbox.commands.run("echo $FROM_PROFILE; rm .profile").stdout == "p\n"


def test_long_code_and_odd_variables_keep_their_folder(sandbox):
    assert sandbox.commands.run("pwd #" + "'\x01" * 5_000).stdout == "/home/user\n"
    odd = {"POSIXLY_CORRECT": "1", "SHELLOPTS": "posix", "SSH_CLIENT": "a", "BASH_ENV": "/b"}
    assert sandbox.commands.run("echo $PWD $POSIXLY_CORRECT $BASH_ENV", envs=odd).stdout == "/home/user 1 /b\n"
    assert sandbox.commands.run("echo ${BASH_ENV-unset}; ls /proc/self/fd").stdout.split() == ["unset", "0", "1", "2", "3"]


def test_failures_have_the_sdks_types(sandbox):
    with pytest.raises(CommandExitException) as failure:
        sandbox.commands.run("echo out; echo err >&2; exit 3")
    assert (failure.value.exit_code, failure.value.stdout, failure.value.stderr) == (3, "out\n", "err\n")
    for wrong in ({"cwd": "/nowhere"}, {"user": "nobody"}, {"envs": {"A B": ""}}, {"envs": {"A": "x" * 40_000}}):
        with pytest.raises(InvalidArgumentException):
            sandbox.commands.run("true", **wrong)
    with pytest.raises(TimeoutException):
        sandbox.commands.run("sleep 601", timeout=1)
    eventually(lambda: not sandbox.commands.list())


def test_output_streams_and_is_not_cut(sandbox):
    command = sandbox.commands.run("echo first; read -r; seq 300000", background=True, stdin=True)
    pieces = []

    def answer_the_first(piece):
        if not pieces:
            sandbox.commands.send_stdin(command.pid, "\n")
        pieces.append(piece)

    result = command.wait(on_stdout=answer_the_first)
    assert pieces[0] == "first\n"
    assert result.stdout.split() == ["first", *map(str, range(1, 300001))]


def test_a_background_command_is_listed_followed_and_killed(sandbox):
    command = sandbox.commands.run("echo $$ >pid; sleep 602", background=True, envs={"A": "b"})
    command.disconnect()
    (listed,) = sandbox.commands.list()
    assert (listed.pid, listed.args[-1], listed.envs) == (command.pid, "echo $$ >pid; sleep 602", {"A": "b"})
    assert eventually(lambda: sandbox.commands.run("cat pid; true").stdout) == f"{command.pid}\n"

    following = sandbox.commands.connect(command.pid)
    assert (sandbox.commands.kill(command.pid), sandbox.commands.kill(command.pid)) == (True, False)
    with pytest.raises(CommandExitException) as killed:
        following.wait()
    assert killed.value.exit_code == -1
    assert sandbox.commands.run("pgrep -cx sleep; true").stdout == "0\n"
    with pytest.raises(NotFoundException):
        sandbox.commands.connect(command.pid)


def test_a_stream_that_nobody_reads_holds_up_no_kill_time_out_or_pause(sandbox):
    def flood(**options):
        """Returns once the command has filled all buffers on the way here."""
        command = sandbox.commands.run("yes", background=True, **options)
        written = [""]

        def is_stalled():
            written.append(sandbox.commands.run(f"cat /proc/{command.pid}/io; sleep 0.5").stdout)
            return written[-1] == written[-2]

        eventually(is_stalled)
        return command

    sandbox.commands.run("touch /var/tmp/same-vm")
    killed = flood(timeout=0)
    assert sandbox.commands.kill(killed.pid, request_timeout=14)
    paused = flood(timeout=0)
    sandbox.pause(request_timeout=40)
    assert sandbox.connect().commands.kill(paused.pid, request_timeout=14)
    timed_out = sandbox.commands.run("yes", background=True, timeout=5)
    eventually(lambda: timed_out.pid not in [command.pid for command in sandbox.commands.list()])
    assert sandbox.commands.run("ls /var/tmp/same-vm").exit_code == 0


@newest_sdk
def test_input_streams_and_closes(sandbox):
    counter = sandbox.commands.run("wc -c", background=True, stdin=True)
    sandbox.commands.stream_input(counter.pid, [bytes(range(256)) * 1024] * 4)
    counter.close_stdin()
    assert counter.wait().stdout == "1048576\n"
    assert sandbox.commands.run("echo $0", shell=["sh", "-c"]).stdout == "sh\n"


def test_a_terminal_is_typed_into_and_resized(sandbox):
    terminal = sandbox.pty.create(PtySize(rows=24, cols=80))
    sandbox.pty.resize(terminal.pid, PtySize(rows=31, cols=101))
    sandbox.pty.send_stdin(terminal.pid, b"stty size; echo $TERM; exit\n")
    shown = []
    assert terminal.wait(on_pty=shown.append).exit_code == 0
    assert b"31 101\r\nxterm-256color\r\n" in b"".join(shown)

    other = sandbox.pty.create(PtySize(rows=24, cols=80))
    assert sandbox.pty.kill(other.pid)


def test_git_works(sandbox):
    sandbox.git.init("/home/user/repository")
    sandbox.files.write("repository/a", "a")
    sandbox.git.add("/home/user/repository")
    sandbox.git.commit("/home/user/repository", "First")
    assert sandbox.git.status("/home/user/repository").is_clean
