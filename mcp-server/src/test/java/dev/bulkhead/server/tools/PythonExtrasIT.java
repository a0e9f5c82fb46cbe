package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import org.junit.jupiter.api.Test;

/** These start many Pythons, which is slow under emulation. The driver is the same in process mode. */
class PythonExtrasIT extends SharedRig {
    @Override
    protected void configure() throws Exception {
        rig.policy("tools: {execute: {isolation: process}}");
    }

    private String python(String code) {
        return rig.out(code, "language", "python");
    }

    private Answer attempt(String code) {
        return rig.execute(code, "language", "python");
    }

    @Test
    void workersUseWhatEarlierCallsDefinedAndRepeatNothingThatTheyDid() {
        python("""
                from __future__ import annotations
                import enum, functools, math, multiprocessing, threading, xml.dom.minidom
                from concurrent.futures import ProcessPoolExecutor
                from dataclasses import dataclass
                log = open("log", "w"); log.write("once"); log.flush()
                print("top level")
                LOCK, TABLE, SCALE = threading.Lock(), {}, 1
                def register(function):
                    TABLE[function.__name__] = function
                    return function
                class Kind(enum.Enum):
                    BIG = 1
                @dataclass
                class Point:
                    x: int
                    kind: Kind = Kind.BIG
                    parent: Point | None = None
                @register
                @functools.cache
                def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
                double = lambda n: 2 * n
                if True:
                    def sign(): return 1
                else:
                    def sign(): return -1
                """);
        python("""
                SCALE = 10
                def work(point):
                    with LOCK:
                        assert point or log
                        xml.dom.minidom.parseString("<a/>")
                        return Point(double(TABLE["fib"](point.x)) * SCALE * sign() + math.floor(0.5))
                def nested(n):
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        return pool.apply(fib, [n])
                """);
        for (String method : new String[] {"spawn", "forkserver"}) {
            assertThat(python("""
                            with ProcessPoolExecutor(1, multiprocessing.get_context("%s")) as pool:
                                result = pool.submit(work, Point(10)).result()
                                print(result == Point(1100), pool.submit(nested, 7).result(), open("log").read())
                            """.formatted(method))).isEqualTo("True 13 once");
        }
    }

    @Test
    void aWorkersErrorComesBackAndAProcessTakesAQueue() {
        python("import multiprocessing; spawn = multiprocessing.get_context('spawn')");
        assertThat(attempt("def broken(): return missing\nwith spawn.Pool(1) as pool: pool.apply(broken)")
                        .text())
                .contains("NameError: name 'missing' is not defined");
        assertThat(python("""
                        def put(queue): queue.put("sent")
                        queue = spawn.Queue(); child = spawn.Process(target=put, args=[queue]); child.start()
                        queue.get()
                        """)).isEqualTo("'sent'");
    }

    @Test
    void shellLinesAndCommonMagicsWork() {
        assertThat(python("""
                        %matplotlib inline
                        %env GREETING=hello
                        for name in ["a", "b"]:
                            !touch {name}.txt
                        names = !ls *.txt
                        print(names, 7
                              % 4, '''
                        !text''')
                        !echo "it's" $GREETING $name {x,y} | \\
                            awk '{print $1, $2, $3, $4, $5}'
                        %mkdir sub
                        %cd sub
                        %pwd
                        """))
                .isEqualTo("['a.txt', 'b.txt'] 3 \n!text\nit's hello b x y\n/workspace/sub\n'/workspace/sub'");
        python("%%writefile tool.py\nimport sys\nanswer = sys.argv[1]\n");
        assertThat(python("%run tool.py 42\nanswer")).isEqualTo("'42'");
        assertThat(python("%%bash\necho $GREETING")).isEqualTo("hello");
        assertThat(python("%%time\nx = 1\n!echo {x}")).startsWith("1\nWall time: ");
        assertThat(python("%time y = x + 1\n%timeit -n 2 -r 1 y + 1\nlen?"))
                .contains("Wall time: ", "1 runs, 2 loops", "Return the number of items");
    }

    @Test
    void whatCannotWorkSaysWhyAndLineNumbersHold() {
        assertThat(attempt("ran = True\n%load_ext autoreload").text())
                .contains("UsageError: %load_ext needs IPython", "Nothing was run", "%%bash");
        assertThat(python("'ran' in globals()")).isEqualTo("False");
        assertThat(attempt("!exit 3").structured().path("exit_code").asInt()).isEqualTo(3);
        assertThat(attempt("%pip install six --no-index").text()).contains("install_package");
        assertThat(attempt("!true\n1 / 0").text()).contains("line 2", "1 / 0").doesNotContain("<driver>");
        assertThat(attempt("print('100%' 1)").text()).contains("SyntaxError").doesNotContain("<driver>");
    }

    @Test
    void aFirstUserInstallIsFoundByTheRunningInterpreter() {
        assertThat(rig.out("""
        import site
        !mkdir -p {site.USER_SITE} && echo 'found = 7' >{site.USER_SITE}/fresh.py
        import fresh; fresh.found
        """, "language", "python", "sandbox", "user-site")).isEqualTo("7");
    }
}
