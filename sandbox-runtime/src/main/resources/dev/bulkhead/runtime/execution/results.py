"""What a cell of a context shows and raises. The driver sets `is_instance`, `show_figures` and `load_charts`."""

import base64
import importlib
import io
import json
import math
import os
import sys

# The host takes a reply of 16 MiB.
ROOM = 15 << 20
LONGEST_ERROR = 1 << 19
FORMATS = {
    "html": "text/html",
    "markdown": "text/markdown",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "pdf": "application/pdf",
    "latex": "text/latex",
    "json": "application/json",
    "javascript": "application/javascript",
}

shown = []
error = None
used = 0
charts = None


class Variables:
    """Sets environment variables for one cell."""

    def __init__(self, values):
        self.values = values

    def __enter__(self):
        self.before = {name: os.environ.get(name) for name in self.values}
        os.environ.update(self.values)

    def __exit__(self, *failure):
        for name, value in self.before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class PyplotHook:
    """Makes pyplot's show() end the open figures, as it does in a notebook."""

    def find_spec(self, name, path, target=None):
        spec = name == "matplotlib.pyplot" and importlib._bootstrap_external.PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_replace(module):
            execute(module)
            module.show = lambda *arguments, **options: show_figures()

        spec.loader.exec_module = execute_and_replace
        return spec


sys.meta_path.insert(0, PyplotHook())


def plain(value):
    """The value as JSON can hold it."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if is_instance(value, "numpy", "generic") or is_instance(value, "numpy", "ndarray"):
        converted = value.tolist()
        return str(value) if type(converted) is type(value) else plain(converted)
    return value.isoformat() if hasattr(type(value), "isoformat") else str(value)


def as_png(save):
    png = io.BytesIO()
    save(png)
    return base64.b64encode(png.getvalue()).decode()


def of_figure(figure):
    global charts
    forms = {"png": as_png(lambda png: figure.savefig(png, format="png", bbox_inches="tight"))}
    charts = charts or load_charts()
    try:
        forms["chart"] = charts.describe(figure)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        pass  # The picture stands, whatever was drawn.
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close(figure)
    return forms


def without_metadata(form):
    return form[0] if isinstance(form, tuple) else form


def of_methods(value):
    """The forms that a value offers to notebooks."""
    bundle = {}
    if hasattr(type(value), "_repr_mimebundle_"):
        bundle = dict(without_metadata(value._repr_mimebundle_(include=None, exclude=None)) or {})
    forms = {}
    for name, kind in FORMATS.items():
        form = bundle.pop(kind, None)
        if form is None and hasattr(type(value), f"_repr_{name}_"):
            form = without_metadata(getattr(value, f"_repr_{name}_")())
        if form is not None:
            forms[name] = base64.b64encode(form).decode() if isinstance(form, bytes) else form
    if "text/plain" in bundle:
        forms["text"] = bundle.pop("text/plain")
    return {**forms, "extra": bundle} if bundle else forms


def forms_of(value):
    if isinstance(value, str):
        return {"text": str.__repr__(value)[1:-1]}
    forms = {"text": repr(value)}
    if is_instance(value, "matplotlib.figure", "Figure"):
        return {**forms, **of_figure(value)}
    if is_instance(value, "PIL.Image", "Image"):
        image = value if value.mode in ("1", "L", "LA", "P", "RGB", "RGBA") else value.convert("RGB")
        return {**forms, "png": as_png(lambda png: image.save(png, format="png"))}
    if is_instance(value, "pandas", "DataFrame"):
        forms["data"] = {str(name): column.tolist() for name, column in value.items()}
    elif isinstance(value, (dict, list)):
        forms["json"] = value
    return {**forms, **of_methods(value)}


def add(value, is_main=False):
    global used
    forms = forms_of(value)
    try:
        forms = plain(forms)
    except RecursionError:
        forms = {"text": forms["text"]}
    size = len(json.dumps(forms))
    if used + size > ROOM:
        print("A result was left out: those of one cell take 15 MiB at most. Save it to a file.", file=sys.stderr)
        return
    used += size
    shown.append({**forms, "is_main_result": is_main})


def fail(raised, traceback):
    global error
    try:
        value = str(raised)
    except Exception:
        value = ""
    error = error or {"name": type(raised).__name__, "value": value[: ROOM // 2], "traceback": traceback[-LONGEST_ERROR:]}


def take():
    """Returns what the cell's reply has of it."""
    global shown, error, used
    reply = {"results": shown} if shown else {}
    if error:
        reply["error"] = error
    shown, error, used = [], None, 0
    return reply
