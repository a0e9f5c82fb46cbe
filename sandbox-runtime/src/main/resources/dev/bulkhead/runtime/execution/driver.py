"""A Python that stays. It reads one JSON request to a line, and ends each reply with a zero byte."""

import ast
import builtins
import importlib
import json
import linecache
import os
import signal
import sys
import warnings

MAX_IMAGES = 8
CO_COROUTINE = 0x80

requests = open(os.dup(0), "rb")
replies = open(os.dup(4), "wb")
os.close(4)
user_globals = sys.modules["__main__"].__dict__
own_pid = os.getpid()
images = []
calls = 0
loop = None
interruptible = False


def interrupt(number, frame):
    if interruptible:
        raise KeyboardInterrupt


def add_image(save):
    import base64
    import io

    png = io.BytesIO()
    if len(images) < MAX_IMAGES:
        save(png)
    images.append(base64.b64encode(png.getvalue()).decode())


def is_instance(value, module, name):
    """Asks without importing the module."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def display(*values):
    """Shows values as the last expression of a call is shown."""
    for value in values:
        if is_instance(value, "matplotlib.figure", "Figure"):
            add_image(lambda png: value.savefig(png, format="png", bbox_inches="tight"))
            if "matplotlib.pyplot" in sys.modules:
                sys.modules["matplotlib.pyplot"].close(value)
        elif is_instance(value, "PIL.Image", "Image"):
            image = value if value.mode in ("1", "L", "LA", "P", "RGB", "RGBA") else value.convert("RGB")
            add_image(lambda png: image.save(png, format="png"))
        elif is_instance(value, "pandas", "DataFrame"):
            with sys.modules["pandas"].option_context("display.width", 200, "display.max_columns", 50):
                print(repr(value))
        else:
            print(repr(value))


def show_figures():
    pyplot = sys.modules.get("matplotlib.pyplot")
    for number in pyplot.get_fignums() if pyplot else []:
        try:
            display(pyplot.figure(number))
        finally:
            pyplot.close(number)


def evaluate(tree, name, mode):
    global loop
    code = compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    value = eval(code, user_globals)
    if not code.co_flags & CO_COROUTINE:
        return value
    import asyncio

    loop = loop or asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(value)
    try:
        return loop.run_until_complete(task)
    finally:
        task.cancel()


def run(source):
    global calls
    calls += 1
    name = f"<call {calls}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    tree = compile(source, name, "exec", ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    if tree.body:
        evaluate(tree, name, "exec")
    value = last and evaluate(ast.Expression(last.value), name, "eval")
    if value is not None and not source.rstrip().endswith(";"):
        user_globals["_"] = value
        display(value)


def print_error(error):
    """Prints the traceback from the user's first frame on, without this driver's."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in report.stack if frame.filename != "<driver>"]
    first = next((i for i, frame in enumerate(frames) if frame.filename.startswith("<call ")), len(frames))
    report.stack = traceback.StackSummary.from_list(frames[first:])
    sys.__stderr__.write("".join(report.format()))


def attempt(step):
    """Returns an exit code."""
    global interruptible
    try:
        try:
            interruptible = True
            step()
        finally:
            interruptible = False
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.__stderr__)
        return 1
    except BaseException as error:
        print_error(error)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def forget_folders():
    """Packages may have been installed since the last call."""
    if "importlib.metadata" in sys.modules:
        importlib.invalidate_caches()
    else:
        # That function would import the module, which takes longer than starting Python.
        for path, finder in list(sys.path_importer_cache.items()):
            if finder is None or path[:1] != "/":
                del sys.path_importer_cache[path]
            elif hasattr(finder, "invalidate_caches"):
                finder.invalidate_caches()
        namespace = getattr(importlib._bootstrap_external, "_NamespacePath", None)
        if hasattr(namespace, "_epoch"):
            namespace._epoch += 1


def prepare(request):
    stdin = os.open(request["stdin"], os.O_RDONLY)
    if stdin != 0:
        os.dup2(stdin, 0)
        os.close(stdin)
    os.set_inheritable(0, True)
    sys.stdin = sys.__stdin__ = open(0, closefd=False)
    os.environ.update(request["env"])
    if request["cwd"]:
        os.chdir(request["cwd"])
    forget_folders()
    if request["reseed"]:
        for module in ("random", "numpy.random"):
            if module in sys.modules:
                sys.modules[module].seed()


def serve(request):
    code = attempt(lambda: (prepare(request), run(request["code"])))
    if os.getpid() != own_pid:
        os._exit(code)  # a child of os.fork() has run off the end of the code
    code = max(code, attempt(show_figures))
    for stream in (sys.stdout, sys.stderr):
        attempt(lambda: stream.closed or stream.flush())
    return code


def main():
    builtins.display = display
    signal.signal(signal.SIGINT, interrupt)
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    os.chdir("/workspace")
    for line in requests:
        request = json.loads(line)
        code = serve(request) if request else 0
        reply = {"code": code, "images": images[:MAX_IMAGES], "imageCount": len(images)}
        images.clear()
        if request.get("last"):
            import threading

            # As at the end of a script, the code's threads are waited for.
            for thread in threading.enumerate():
                if thread is not threading.current_thread() and not thread.daemon:
                    thread.join()
        replies.write(json.dumps(reply).encode() + b"\0")
        replies.flush()
        if request.get("last"):
            return


main()
