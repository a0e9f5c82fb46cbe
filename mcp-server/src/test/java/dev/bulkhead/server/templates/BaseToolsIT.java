package dev.bulkhead.server.templates;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.SharedRig;
import org.junit.jupiter.api.Test;

/** What `base` prepares so that Node, npm and venv are quick must not show in how they behave. */
class BaseToolsIT extends SharedRig {
    private static final String OBSERVE = """
            import { fork } from 'node:child_process';
            import { once } from 'node:events';
            import { Worker, isMainThread, parentPort } from 'node:worker_threads';
            const { _, SHLVL, ...env } = process.env;
            const seen = {
              env: Object.entries(env).sort(), flags: process.execArgv, words: process.argv.slice(2), cwd: process.cwd(),
              time: new Date(0).toString(), number: (1234.5).toLocaleString(), globals: Object.getOwnPropertyNames(globalThis).sort(),
              young: process.uptime() < 600 && Date.now() - performance.timeOrigin < 600_000, frames: Error.stackTraceLimit,
            };
            if (!isMainThread) parentPort.postMessage(seen);
            else if (process.send) process.send(seen, () => process.disconnect());
            else console.log(JSON.stringify([
              seen,
              await once(new Worker(new URL(import.meta.url)), 'message'),
              await once(fork(import.meta.filename), 'message'),
            ], null, 1));
            """;

    @Test
    void nodeStartsFromItsSnapshotAndProgramsSeeWhatTheyWouldWithout() {
        rig.out("cd ~; cat >observe.mjs <<'END'\n" + OBSERVE + "END");
        String observe = "env TZ=Asia/Tokyo LC_ALL=de_DE.UTF-8 odd-name=1 %s observe.mjs --flag 'a b' 2>&1";
        assertThat(rig.out(observe.formatted("node")))
                .contains("GMT+0900", "1.234,5", "odd-name", "a b")
                .isEqualTo(rig.out(observe.formatted("/usr/libexec/node")));

        String start = "node -p 'process.execPath + \" \" + Math.random()'";
        assertThat(rig.out(start + "; " + start).lines())
                .hasSize(2)
                .doesNotHaveDuplicates()
                .allMatch(line -> line.startsWith("/usr/bin/node 0."));
        assertThat(rig.out("NODE_OPTIONS=--no-experimental-fetch node -p 'typeof fetch + process.env.NODE_OPTIONS'"))
                .isEqualTo("undefined--no-experimental-fetch");
    }

    @Test
    void npmRunsScriptsFromItsCacheAndWithoutItsInstaller() {
        assertThat(rig.out("""
                        npm prefix
                        cd ~; echo '{"scripts": {"test": "echo tested; exit 3"}}' >package.json
                        cat >report.js <<'END'
                        process.on('exit', () => {
                          const scripts = [...require('/usr/lib/bulkhead/node/npm-cache.js').scripts];
                          console.log('cached', scripts.length > 100 && scripts.every(([, { script }]) => !script.cachedDataRejected));
                          console.log('installer', scripts.some(([name]) => name.includes('arborist')));
                        });
                        END
                        node -r ./report.js /usr/bin/npm test --silent; echo $?
                        """)).isEqualTo("/workspace\ntested\ncached true\ninstaller false\n3");
    }

    @Test
    void aNewVirtualEnvironmentHasItsOwnPipWithTrueRecordsAndUsableBytecode() {
        rig.out("python3 -m venv ~/env");
        assertThat(rig.out("""
                        cd ~; head -qn 1 env/bin/pip env/bin/pip3
                        env/bin/python - <<'END'
                        import base64, hashlib, importlib.metadata, importlib.util, os
                        files = importlib.metadata.files("pip")
                        def digest(file):
                            return base64.urlsafe_b64encode(hashlib.sha256(file.read_binary()).digest()).decode().rstrip("=")
                        print(len(files) > 500, all(digest(file) == file.hash.value for file in files if file.hash))
                        import pip
                        with open(importlib.util.cache_from_source(pip.__file__), "rb") as bytecode:
                            print(int.from_bytes(bytecode.read(12)[8:], "little") == int(os.path.getmtime(pip.__file__)))
                        print(os.path.getmtime(pip.__cached__) <= os.path.getmtime("env/bin/activate"))
                        END
                        env/bin/pip --version
                        """))
                .startsWith("#!/home/sandbox/env/bin/python3\n".repeat(2) + "True True\nTrue\nTrue\n")
                .contains(" from /home/sandbox/env/lib/");
    }

    @Test
    void ensurepipStillInstallsWhereACopyMightDiffer() {
        assertThat(rig.out("""
                        cd ~; python3 - <<'END'
                        import venv
                        class Builder(venv.EnvBuilder):
                            def _call_new_python(self, context, *words, **options):
                                print(context.env_name, words[1])
                        Builder(with_pip=True).create("plain")
                        Builder(with_pip=True).create("with space")
                        Builder(with_pip=True, upgrade=True).create("plain")
                        END
                        """)).isEqualTo("with space ensurepip\nplain ensurepip");
    }
}
