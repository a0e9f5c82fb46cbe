"""Runs as root in a guest, and writes to that guest's serial port in the agent's place."""
import ctypes
import itertools
import os
import random
import struct
import time

OPEN, MESSAGE = 2, 3
PIDFD_GETFD, PTRACE_ATTACH, WAIT_FOR_THREADS = 438, 16, 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def take_port():
    """Stops the agent, and returns its port, which cannot be opened a second time."""
    number = next(int(fd) for fd in os.listdir("/proc/1/fd") if "vport" in os.path.realpath(f"/proc/1/fd/{fd}"))
    port = checked(libc.syscall(PIDFD_GETFD, os.pidfd_open(1), number, 0))
    for thread in map(int, os.listdir("/proc/1/task")):
        checked(libc.ptrace(PTRACE_ATTACH, thread, 0, 0))
        os.waitpid(thread, WAIT_FOR_THREADS)
    return port


def send(chunks):
    port = take_port()
    for chunk in chunks:
        while chunk:
            try:
                chunk = chunk[os.write(port, chunk):]
            except BlockingIOError:
                time.sleep(0.001)


def frame(kind, stream, payload):
    return struct.pack(">BBII", kind, 0, stream, len(payload)) + payload


def rubbish():
    send(random.randbytes(4096) for _ in itertools.count())


def flood_streams():
    send(frame(MESSAGE, stream, bytes(65536)) for stream in itertools.cycle(range(1, 64, 2)))


def flood_unread():
    send(b"".join(frame(OPEN, 2 * (start + i), b"dns ") for i in range(2000)) for start in itertools.count(1000, 2000))


def flood_nobody():
    send(itertools.repeat(frame(MESSAGE, 1 << 30, bytes(1000)) * 30))


def stall():
    take_port()
    time.sleep(3600)
