"""Gives a new virtual environment its pip by copying one that ensurepip installed when the template was built.

ensurepip compiles pip twice, once to run it and once to install it, which takes an emulator most of a minute.
The template has this file as venv/_copy_pip.py.
"""

import base64
import csv
import hashlib
import os
import re

ORIGINAL = "/usr/lib/bulkhead/venv"
WHEELS = "/usr/share/python-wheels"

# pip gives a script another first line if the interpreter's path is long or has unusual characters.
PLAIN_PATH = re.compile(r"[\w/.+@-]{1,120}", re.ASCII)


def copy_into(builder, context):
    """Returns False, and changes nothing, if ensurepip might do something else than it did for the original."""
    site = os.path.join(ORIGINAL, os.path.relpath(context.lib_path, context.env_dir))
    if builder.system_site_packages or os.listdir(context.lib_path) or not PLAIN_PATH.fullmatch(context.env_exec_cmd):
        return False
    try:
        (wheel,) = (name for name in os.listdir(WHEELS) if name.startswith("pip-"))
        record = f"pip-{wheel.split('-')[1]}.dist-info/RECORD"
        with open(os.path.join(site, record), newline="") as file:
            rows = list(csv.reader(file))
    except (OSError, ValueError):
        return False  # Debian's wheel has been upgraded or removed.

    for folder in sorted({os.path.dirname(name) for name, _, _ in rows}):
        os.makedirs(os.path.join(context.lib_path, folder), exist_ok=True)
    for row in rows:
        source, target = os.path.join(site, row[0]), os.path.join(context.lib_path, row[0])
        if row[0].startswith("../"):
            row[1:] = _copy_script(source, target, context.env_exec_cmd)
        elif row[0] != record:
            _copy(source, target)
    with open(os.path.join(context.lib_path, record), "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return True


def _copy(source, target):
    with open(source, "rb", buffering=0) as original, open(target, "wb") as copy:
        copy.write(original.read())
    # Bytecode holds only for a source with the time that it was made from.
    if source.endswith(".py"):
        modified = os.stat(source).st_mtime_ns
        os.utime(target, ns=(modified, modified))


def _copy_script(source, target, python):
    """Returns the new script's hash and size, as RECORD has them."""
    with open(source, "rb") as original:
        original.readline()
        content = f"#!{python}\n".encode() + original.read()
    with open(target, "wb") as copy:
        copy.write(content)
    os.chmod(target, os.stat(target).st_mode | 0o555)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
    return "sha256=" + digest.decode(), len(content)
