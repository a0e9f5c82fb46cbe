"""A Python that stays. It reads one JSON request to a line, and ends each reply with a zero byte.

`extras` holds the texts of magics.py, spawn_parent.py and spawn_child.py. Few calls need them, so none waits for them.
In a context, whose requests are cells, results.py and charts.py follow.
"""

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
REMOVED = " (deleted)"  # what /proc puts after the path of a folder that is gone
USUAL_REPLY = {"code": 0, "images": [], "imageCount": 0}
USUAL_REPLY_BYTES = json.dumps(USUAL_REPLY).encode() + b"\0"

requests = open(os.dup(0), "rb")
replies = open(os.dup(4), "wb")
os.close(4)
user_globals = sys.modules["__main__"].__dict__
own_pid = os.getpid()
images = []
sources = []
magics = None
results = None
calls = 0
loop = None
empty_file = None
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
        if results:
            results.add(value)
        elif is_instance(value, "matplotlib.figure", "Figure"):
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


def compile_code(source, name, mode):
    return compile(source, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def evaluate(code):
    global loop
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


def load_extra(text, **given):
    module = type(sys)("builtins")
    vars(module).update(given, user_globals=user_globals)
    exec(compile(text, "<driver>", "exec"), vars(module))
    return module


class SpawnHook:
    """Adds the calls' definitions to what multiprocessing.spawn sends a child, if that module is ever imported."""

    def find_spec(self, name, path, target=None):
        if name != "multiprocessing.spawn":
            return None
        spec = importlib._bootstrap_external.PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_extend(module):
            execute(module)
            prepare = module.get_preparation_data
            parent = []

            def prepare_with_calls(name):
                parent[:] = parent or [load_extra(extras[1], sources=sources, child_source=extras[2])]
                return {**prepare(name), "calls": parent[0].Delivery()}

            module.get_preparation_data = prepare_with_calls

        spec.loader.exec_module = execute_and_extend
        return spec


def parse(source, name):
    """Returns the tree and its source, in which IPython's lines have become Python. No valid Python is changed."""
    global magics
    while True:
        try:
            flags = ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            return compile(source, name, "exec", flags, dont_inherit=True), source
        except SyntaxError as error:
            if not any(sign in source for sign in "!%?"):
                raise
            problem = error
        magics = builtins.__magics__ = magics or load_extra(extras[0], run=run, forget_folders=forget_folders)
        source = magics.translate(source, problem)
        if source is None:
            raise problem


def run_statements(source, name):
    """Returns the value of the last one, if that is an expression."""
    tree, python = parse(source, name)
    sources.append((name, python))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    if tree.body:
        evaluate(compile_code(tree, name, "exec"))
    return last and evaluate(compile_code(ast.Expression(last.value), name, "eval"))


def compile_expression(source, name):
    """Returns None unless the source is one line that is an expression. That needs no tree, which is slow to make."""
    if "\n" in source.strip() or " = " in source or source.startswith(("import ", "from ")):
        return None
    try:
        return compile_code(source, name, "eval")
    except SyntaxError:
        return None


def run(source):
    global calls
    calls += 1
    name = f"<call {calls}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    expression = compile_expression(source, name)
    if expression:
        sources.append((name, source))
        value = evaluate(expression)
    else:
        value = run_statements(source, name)
    if value is not None and not source.rstrip().endswith(";"):
        user_globals["_"] = value
        if results:
            results.add(value, is_main=True)
        else:
            display(value)


def report_error(error):
    """Gives the traceback from the user's first frame on, without this driver's."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in report.stack if frame.filename != "<driver>"]
    first = next((i for i, frame in enumerate(frames) if frame.filename.startswith("<call ")), len(frames))
    report.stack = traceback.StackSummary.from_list(frames[first:])
    if results:
        results.fail(error, "".join(report.format()))
    else:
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
        if results:
            report_error(stop)
            return 1
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.__stderr__)
        return 1
    except BaseException as error:
        report_error(error)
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


def expect_user_packages():
    """Python leaves the folder of pip's user installs out of its path if that is missing at the start."""
    site = sys.modules.get("site")
    if site and site.ENABLE_USER_SITE and site.USER_SITE not in sys.path:
        installed = (i for i, folder in enumerate(sys.path) if folder.endswith("-packages"))
        sys.path.insert(next(installed, len(sys.path)), site.USER_SITE)


def working_folder():
    try:
        return os.readlink("/proc/self/cwd")
    except OSError:  # the path is too long
        return "."


def enter_again():
    """Returns the working folder's path if it is gone. A folder that has taken its place is entered."""
    path = working_folder()
    if path.endswith(REMOVED) and not os.path.isdir(path):
        path = path[: -len(REMOVED)]
    try:
        os.chdir(path)
    except PermissionError:
        pass
    except OSError:
        return path
    return None


def serve_in_folder(request):
    """Code whose folder is gone runs in none, so that its relative paths hit nothing before the caller knows."""
    gone = None if request["cwd"] else enter_again()
    reply = {"code": serve(request)}
    if gone:
        if enter_again():
            attempt(lambda: os.chdir("/workspace"))
        reply.update(goneFolder=gone, nextFolder=working_folder())
    return reply


def no_input():
    """A file that has only ever read /dev/null holds nothing, so it serves until some code closes or detaches it."""
    global empty_file
    if empty_file is None or empty_file.buffer is None or empty_file.buffer.raw is None or empty_file.closed:
        empty_file = open(0, closefd=False)
    return empty_file


def prepare(request):
    stdin = os.open(request["stdin"], os.O_RDONLY)
    if stdin != 0:
        os.dup2(stdin, 0)
        os.close(stdin)
    os.set_inheritable(0, True)
    sys.stdin = sys.__stdin__ = no_input() if request["stdin"] == os.devnull else open(0, closefd=False)
    for name, value in request["env"].items():
        os.environ[name] = value
    for name in request["unset"]:
        os.environ.pop(name, None)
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
    if magics:
        code, magics.exit_code = code or magics.exit_code, 0
    code = max(code, attempt(show_figures))
    for stream in (sys.stdout, sys.stderr):
        attempt(lambda: stream.closed or stream.flush())
    return code


def serve_cell(request):
    global results
    results = results or load_extra(
        extras[3],
        is_instance=is_instance,
        show_figures=show_figures,
        load_charts=lambda: load_extra(extras[4]),
    )
    with results.Variables(request["cell"]):
        return {**serve_in_folder(request), **results.take()}


def main():
    builtins.display = display
    signal.signal(signal.SIGINT, interrupt)
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    sys.meta_path.insert(0, SpawnHook())
    expect_user_packages()
    os.chdir("/workspace")
    decode = json.JSONDecoder().raw_decode
    for line in requests:
        request = decode(line.decode())[0]
        if "cell" in request:
            reply = serve_cell(request)
        else:
            reply = serve_in_folder(request) if request else {"code": 0}
        reply.update(images=images[:MAX_IMAGES], imageCount=len(images))
        images.clear()
        if request.get("last"):
            import threading

            # As at the end of a script, the code's threads are waited for.
            for thread in threading.enumerate():
                if thread is not threading.current_thread() and not thread.daemon:
                    thread.join()
        replies.write(USUAL_REPLY_BYTES if reply == USUAL_REPLY else json.dumps(reply).encode() + b"\0")
        replies.flush()
        if request.get("last"):
            return


main()
