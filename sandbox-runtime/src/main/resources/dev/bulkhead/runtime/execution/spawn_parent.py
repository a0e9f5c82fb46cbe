"""Lets multiprocessing's spawn and forkserver use what calls have defined.

Such a child finds a script's functions by importing the script again. Calls have no file, and running them again would
repeat all that they did. So the child is sent a recipe for each function and class, and for each global name that those
use: the value if it can be pickled, and the statement that made it. spawn_child.py follows the recipes that it needs.
"""

import ast
import inspect
import io
import marshal
import pickle
import sys
import types
from collections import namedtuple

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)

# `order` is the call's number and the line. `guarded` says that it is under `if __name__ == "__main__"`.
Statement = namedtuple("Statement", "order file futures node guarded")

# The driver sets `sources`, `user_globals` and `child_source`.
statements = {}
calls_read = 0


def bound_names(node):
    if isinstance(node, DEFINITIONS):
        return [node.name]
    if isinstance(node, IMPORTS):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        return [name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)]
    return []


def collect(parent, file, futures, guarded):
    for node in ast.iter_child_nodes(parent):
        for name in bound_names(node):
            statements.setdefault(name, []).append(Statement((calls_read, node.lineno), file, futures, node, guarded))
        if not isinstance(node, (*DEFINITIONS, ast.expr)):
            collect(node, file, futures, guarded or isinstance(node, ast.If) and "__name__" in used_names(node.test))


def read_new_calls():
    global calls_read
    for file, source in sources[calls_read:]:
        calls_read += 1
        tree = ast.parse(source)
        futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        collect(tree, file, futures, False)


def used_names(node):
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def global_names(code):
    """Unlike the statement's text, its code tells a global name from a local one."""
    inner = [global_names(constant) for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return set(code.co_names).union(*inner)


def maker_of(name, value):
    """The statement that holds the value's code, since a later one may never have run. Failing that, the last."""
    candidates = statements.get(name, [])[::-1]
    for part in vars(value).values() if isinstance(value, type) else [value]:
        code = getattr(inspect.unwrap(part), "__code__", None)
        for each in candidates if isinstance(code, types.CodeType) else []:
            first = min(node.lineno for node in [each.node, *getattr(each.node, "decorator_list", [])])
            if each.file == code.co_filename and first <= code.co_firstlineno <= each.node.end_lineno:
                return each
    return candidates[0] if candidates else None


class ValuePickler(pickle.Pickler):
    """Notes which of the calls' functions and classes a value refers to."""

    def __init__(self, file):
        super().__init__(file)
        self.needs = set()

    def reducer_override(self, value):
        if callable(value) and getattr(value, "__module__", None) == "__main__" and hasattr(value, "__qualname__"):
            self.needs.add(value.__qualname__.partition(".")[0])
        return NotImplemented


def pickled(name, value):
    """Returns the bytes, or None, and the names that loading them needs."""
    file = io.BytesIO()
    pickler = ValuePickler(file)
    try:
        pickler.dump(value)
    except Exception:
        return None, set()
    # A function is pickled as no more than its name.
    return (None, set()) if name in pickler.needs else (file.getvalue(), pickler.needs)


def recipe(name, value):
    """Returns the order, the pickled value, the code of the statement, and the names that those need."""
    if isinstance(value, types.ModuleType):
        imports = [each.node for each in statements.get(name, []) if isinstance(each.node, ast.Import)]
        wanted = {alias.name for node in imports for alias in node.names if alias.name.startswith(f"{name}.")}
        lines = [f"import {module}" for module in wanted & sys.modules.keys()] + [f"import {value.__name__} as {name}"]
        return (0, 0), None, marshal.dumps(compile("\n".join(lines), "<import>", "exec")), set()
    data, needs = pickled(name, value)
    maker = maker_of(name, value)
    if maker is None:
        return (0, 0), data, None, needs
    # A script's child would not run an assignment under the guard, and opening a file again could empty it.
    if not isinstance(maker.node, DEFINITIONS + IMPORTS) and (maker.guarded or isinstance(value, io.IOBase)):
        return maker.order, data, None, needs
    # With the value at hand, the statement serves only until the functions that the value holds are defined.
    if data and not needs:
        return maker.order, data, None, needs
    try:
        code = compile(ast.Module([*maker.futures, maker.node], []), maker.file, "exec", dont_inherit=True)
    except SyntaxError:  # it awaits
        return maker.order, data, None, needs
    return maker.order, data, marshal.dumps(code), needs | global_names(code)


def recipes():
    read_new_calls()
    known = dict(user_globals)
    # What a child can be asked for by name is what says that it comes from here.
    wanted = [
        name for name, value in known.items() if callable(value) and getattr(value, "__module__", None) == "__main__"
    ]
    found = {}
    while wanted:
        name = wanted.pop()
        if name in known and name not in found and not name.startswith("__"):
            found[name] = recipe(name, known[name])
            wanted.extend(found[name][3])
    return found


class Delivery:
    """Unpickling it, which is the first that a child does, runs spawn_child.py there."""

    def __init__(self):
        self.given = {"recipes": recipes(), "source": child_source}

    def __reduce__(self):
        return exec, (child_source, self.given)
