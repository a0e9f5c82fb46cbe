"""The commonest of IPython's `!` and `%` lines. The driver loads this when a call's code is not plain Python."""

import os
import re
import shlex
import subprocess
import sys
import time

ESCAPED = re.compile(r"(?P<indent>\s*)(?P<target>[\w.]+\s*=\s*)?(?P<sign>!(?!=)|%(?=%?[a-z]))(?P<rest>.*)", re.DOTALL)
HELP = re.compile(r"(\s*)(?:\?{1,2}([\w.]+)|([\w.]+)\?{1,2})\s*")
PROGRAMS = ("cat", "cp", "ls", "mkdir", "mv", "rm", "rmdir")

# The driver sets `run`, which runs code as a call does, `forget_folders` and `user_globals`. It reads and resets this.
exit_code = 0


class UsageError(Exception):
    pass


def unknown(name):
    known = [f"%{word}" for word in sorted([*LINE_MAGICS, *PROGRAMS])] + [f"%%{word}" for word in sorted(CELL_MAGICS)]
    return UsageError(
        f"{name} needs IPython, and this is plain Python. Nothing was run. Write it in Python, or use one of these:"
        f" !command, {', '.join(known)}"
    )


def translate(source, error):
    """Returns the source with the line of a syntax error turned into Python, or None if that line is no magic."""
    cell = re.match(r"\s*%%(\w+)(.*)\n?", source)
    if cell:
        if cell[1] not in CELL_MAGICS:
            raise unknown(f"%%{cell[1]}")
        return f"__magics__.CELL_MAGICS[{cell[1]!r}]({cell[2].strip()!r}, {source[cell.end():]!r})"
    lines = source.split("\n")
    first = last = (error.lineno or 0) - 1
    if not 0 <= first < len(lines):
        return None
    while lines[last].endswith("\\") and last + 1 < len(lines):
        last += 1
    line = "\n".join(lines[first : last + 1]).replace("\\\n", " ")
    python = translate_line(line)
    # Blank lines keep the numbers of those that follow.
    return python and "\n".join([*lines[:first], python, *[""] * (last - first), *lines[last + 1 :]])


def translate_line(line):
    if asked := HELP.fullmatch(line):
        return f"{asked[1]}help({asked[2] or asked[3]})"
    found = ESCAPED.fullmatch(line)
    if not found:
        return None
    start, rest = found["indent"] + (found["target"] or ""), found["rest"].strip()
    name, _, argument = rest.partition(" ")
    if found["sign"] == "!" or name in PROGRAMS:
        return f"{start}__magics__.shell({rest!r}, locals(), capture={bool(found['target'])})"
    if name not in LINE_MAGICS:
        raise unknown(f"%{name}")
    return f"{start}__magics__.LINE_MAGICS[{name!r}]({argument.strip()!r}, locals())"


def expand(text, scope):
    """Fills in {expression} and $name, as far as they are Python's. The rest is left to the shell."""

    def value(found):
        try:
            return "$" if found[0] == "$$" else str(eval(found[1] or found[2], user_globals, scope))
        except Exception:
            return found[0]

    # In single quotes, as in an awk program, $name stays. Braces that hold a comma are the shell's.
    return re.sub(r"\$\$|(?<!\$)\{([A-Za-z_][^{},]*)\}|\$([A-Za-z_]\w*)(?=[^']*(?:'[^']*'[^']*)*$)", value, text)


def bash(script, capture=False):
    global exit_code
    sys.stdout.flush()
    sys.stderr.flush()
    ended = subprocess.run(["/bin/bash", "-c", script], stdout=subprocess.PIPE if capture else None)
    forget_folders()
    exit_code = ended.returncode if ended.returncode >= 0 else 128 - ended.returncode
    return ended.stdout.decode(errors="replace").splitlines() if capture else None


def shell(command, scope, capture=False):
    return bash(expand(command, scope), capture=capture)


def change_folder(argument, scope):
    os.chdir(os.path.expanduser(" ".join(shlex.split(expand(argument, scope))) or "~"))
    print(os.getcwd())


def environment(argument, scope):
    name, *value = re.split(r"\s*=\s*|\s+", expand(argument, scope), maxsplit=1)
    if not value:
        return os.environ[name] if name else dict(os.environ)
    os.environ[name] = value[0]


def run_script(argument, scope):
    import runpy

    before, sys.argv = sys.argv, shlex.split(expand(argument, scope))
    try:
        defined = runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        sys.argv = before
    user_globals.update({name: value for name, value in defined.items() if not name.startswith("__")})


def duration(seconds):
    for scale, unit in (1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns"):
        if seconds * scale >= 1:
            break
    return f"{seconds * scale:.3g} {unit}"


def timed(step):
    start = time.perf_counter()
    value = step()
    print(f"Wall time: {duration(time.perf_counter() - start)}")
    return value


def time_line(code, scope):
    try:
        compiled = compile(code, "<timed>", "eval")
    except SyntaxError:
        compiled = compile(code, "<timed>", "exec")
    return timed(lambda: eval(compiled, user_globals, scope))


def time_loops(argument, scope, body=None):
    """With a body, what follows the flags is the set-up."""
    import timeit

    flags = re.match(r"(-[nr]\s*\d+\s*)*", argument)
    counts = {flag: int(count) for flag, count in re.findall(r"-([nr])\s*(\d+)", flags[0])}
    code = argument[flags.end() :]
    timer = timeit.Timer(body or code, body and code or "pass", globals={**user_globals, **scope})
    loops, runs = counts.get("n") or timer.autorange()[0], counts.get("r") or 7
    print(f"{duration(min(timer.repeat(runs, loops)) / loops)} per loop (best of {runs} runs, {loops} loops each)")


def write_file(argument, body):
    *flags, path = shlex.split(argument) or [""]
    with open(os.path.expanduser(path), "a" if {"-a", "--append"} & set(flags) else "w") as file:
        file.write(body)
    print(f"Writing {path}")


LINE_MAGICS = {
    "cd": change_folder,
    "env": environment,
    # Figures come back as images anyway.
    "matplotlib": lambda argument, scope: None,
    "pip": lambda argument, scope: shell(f"{shlex.quote(sys.executable)} -m pip {argument}", scope),
    "pwd": lambda argument, scope: os.getcwd(),
    "run": run_script,
    "time": time_line,
    "timeit": time_loops,
}
CELL_MAGICS = {
    "bash": lambda argument, body: bash(body),
    "sh": lambda argument, body: bash(body),
    "time": lambda argument, body: timed(lambda: run(body)),
    "timeit": lambda argument, body: time_loops(argument, {}, body),
    "writefile": write_file,
}
