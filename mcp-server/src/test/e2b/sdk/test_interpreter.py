"""The code interpreter."""

import asyncio
import base64
import concurrent.futures

import pytest
from e2b import NotFoundException, SandboxException, TimeoutException
from e2b_code_interpreter import AsyncSandbox, Sandbox


@pytest.fixture
def notebook(sandbox):
    return Sandbox.connect(sandbox.sandbox_id)


def test_python_keeps_variables_and_shows_the_last_value(notebook):
    first = notebook.run_code("import os, sys\nx = 41\nprint('é\\u2028', os.getcwd())\nprint('e', file=sys.stderr)")
    assert (first.logs.stdout, first.logs.stderr, first.results) == (["é\u2028 /home/user\n"], ["e\n"], [])
    second = notebook.run_code("x + 1")
    assert (second.text, second.execution_count) == ("42", first.execution_count + 1)
    assert notebook.run_code("{'a': [1, float('nan')]}").results[0].json == {"a": [1, None]}
    assert notebook.run_code("!echo {x}; false").logs.stdout == ["41\n"]

    shown = notebook.run_code("class Page:\n def _repr_html_(self): return '<b>p</b>'\ndisplay(Page(), 1)\n'last'")
    assert [(result.html, result.is_main_result) for result in shown.results] == [("<b>p</b>", False), (None, False), (None, True)]
    assert shown.text == "last"


def test_errors_come_with_tracebacks(notebook):
    error = notebook.run_code("def f():\n    1 / 0\nf()").error
    assert (error.name, error.value) == ("ZeroDivisionError", "division by zero")
    assert "line 2, in f" in error.traceback
    assert notebook.run_code("1 +").error.name == "SyntaxError"
    assert notebook.run_code("raise SystemExit(2)").error.name == "SystemExit"
    assert notebook.run_code("echo a; (exit 4)", language="bash").error.value == "4"
    assert "interpreter ended" in notebook.run_code("import os; os._exit(0)").error.value
    with pytest.raises(SandboxException, match="python, javascript and bash"):
        notebook.run_code("1", language="r")


def test_javascript(notebook):
    assert notebook.run_code("let x = await Promise.resolve(2); console.log(x)", language="js").logs.stdout == ["2\n"]
    assert notebook.run_code("({x})", language="javascript").results[0].json == {"x": 2}
    error = notebook.run_code("null.y", language="javascript").error
    assert error.name == "TypeError" and "at call-" in error.traceback


@pytest.mark.parametrize(
    "language, code",
    [
        ("python", "import os; print(os.environ['OF_SANDBOX'] + os.environ.get('OWN', ''))"),
        ("javascript", "console.log(process.env.OF_SANDBOX + (process.env.OWN ?? ''))"),
        ("bash", "bash -c 'echo $OF_SANDBOX$OWN'"),
    ],
)
def test_a_cells_variables_end_with_it(notebook, language, code):
    assert notebook.run_code(code, language=language, envs={"OWN": "'o"}).logs.stdout == ["s'o\n"]
    assert notebook.run_code(code, language=language).logs.stdout == ["s\n"]


def test_contexts_are_apart_and_outlast_a_pause(notebook):
    own = notebook.create_code_context(cwd="/tmp")
    shell = notebook.create_code_context(language="bash", cwd="/etc")
    assert own.id in [context.id for context in notebook.list_code_contexts()]
    assert notebook.run_code("import os; y = os.getcwd(); os.chdir('/usr'); y", context=own).text == "/tmp"
    assert notebook.run_code("y=$PWD; cd /usr", context=shell).error is None
    assert notebook.run_code("y").error.name == "NameError"

    notebook.pause()
    notebook.connect()
    assert notebook.run_code("y + os.getcwd()", context=own).text == "/tmp/usr"
    assert notebook.run_code("echo $y$PWD", context=shell).logs.stdout == ["/etc/usr\n"]

    notebook.restart_code_context(own)
    assert notebook.run_code("y", context=own).error.name == "NameError"
    notebook.remove_code_context(own)
    with pytest.raises(NotFoundException):
        notebook.run_code("1", context=own)


@pytest.mark.parametrize("language", ["python", "javascript", "bash"])
def test_a_context_needs_its_folder(notebook, language):
    with pytest.raises(SandboxException, match="Make that folder first"):
        notebook.create_code_context(cwd="/nowhere", language=language)
    assert "/nowhere" not in [context.cwd for context in notebook.list_code_contexts()]


def test_a_cell_learns_that_its_sandbox_was_killed(server):
    doomed = Sandbox.create()
    with pytest.raises(TimeoutException, match="killed"):
        doomed.run_code("import time; print(1); time.sleep(600)", on_stdout=lambda message: doomed.kill())


def test_output_streams_and_cells_take_turns(notebook):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = []

        def when_it_has_begun(message):
            waiting.append(pool.submit(notebook.run_code, "turn"))
            notebook.files.write("go", "")

        code = "import os, time\nprint('begun')\nwhile not os.path.exists('go'): time.sleep(0.1)\nturn = 'mine'"
        notebook.run_code(code, on_stdout=when_it_has_begun)
        assert waiting[0].result().text == "mine"


def test_a_time_out_interrupts_and_keeps_the_variables(notebook):
    with pytest.raises(TimeoutException):
        notebook.run_code("import time; kept = 7; time.sleep(600)", timeout=2)
    assert notebook.run_code("kept").text == "7"


def test_the_async_client(sandbox):
    async def work():
        notebook = await AsyncSandbox.connect(sandbox.sandbox_id)
        return await notebook.run_code("6 * 7", context=await notebook.create_code_context())

    assert asyncio.run(work()).text == "42"


CHARTS = """
import datetime, matplotlib.pyplot as plt
plt.plot([datetime.date(2030, 1, 1), datetime.date(2030, 1, 2)], [3, 4], label='l'); plt.ylabel('Time (s)'); plt.title('T')
plt.show()
plt.scatter([1, 2], [5, 6]); plt.show()
plt.barh(['a', 'b'], [7, 8], label='g'); plt.show()
plt.pie([1, 3], labels=['p', 'q']); plt.show()
plt.boxplot([[1, 2, 3, 4, 5, 100]], tick_labels=['box']); plt.show()
figure, (left, right) = plt.subplots(1, 2); left.plot([1, 2]); right.imshow([[1]]);
"""


@pytest.mark.slow
def test_the_shipped_policy_gives_frames_charts_and_pip(shipped):
    with Sandbox.create(timeout=1800) as notebook:
        frame = notebook.run_code("import pandas as pd\npd.DataFrame({'a': [1, 2], 'b': ['x', None]})").results[0]
        assert frame.data == {"a": [1, 2], "b": ["x", None]} and "<table" in frame.html

        drawn = notebook.run_code(CHARTS)
        assert drawn.error is None
        assert all(base64.b64decode(result.png).startswith(b"\x89PNG") for result in drawn.results)
        line, scatter, bar, pie, box, both = [result.chart for result in drawn.results]
        assert (line.title, line.y_unit, line.x_scale, line.elements[0].label) == ("T", "s", "datetime", "l")
        assert line.elements[0].points[1] == ("2030-01-02T00:00:00+00:00", 4)
        assert (scatter.type, scatter.elements[0].points) == ("scatter", [(1, 5), (2, 6)])
        assert [(one.label, one.group, one.value) for one in bar.elements] == [("a", "g", 7), ("b", "g", 8)]
        assert [(one.label, round(one.angle)) for one in pie.elements] == [("p", 90), ("q", 270)]
        (one,) = box.elements
        assert (one.label, one.min, one.median, one.max, one.outliers) == ("box", 1, 3.5, 5, [100])
        assert [chart.type for chart in both.elements] == ["line", "unknown"]

        assert notebook.run_code("!pip install -q cowsay==6.1\nimport cowsay\ncowsay.__name__").text == "cowsay"
        assert "moo" in notebook.commands.run("cowsay -t moo").stdout
        notebook.commands.run("apt-get update -q && apt-get install -qy hello", user="root", timeout=900)
        assert notebook.commands.run("hello").stdout == "Hello, world!\n"
        assert not notebook.files.exists(".local") and not notebook.files.exists(".cache")
