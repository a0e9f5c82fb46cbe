package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.fixtures.RegistryFixture;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import org.junit.jupiter.api.Test;

/** Real clients in a VM, under the registries' real names. The test takes those names from the guest's own programs. */
class LockFilesIT {
    private static final String PROJECT = """
            mkdir /var/tmp/app && cd /var/tmp/app
            echo 'project = {name = "app", version = "1", requires-python = ">=3", dependencies = ["lib"]}' >pyproject.toml
            """;

    @Test
    void uvsLockFileHoldsTheRealNamesAndServesUnchangedInAFreshVmUnderTheRules() throws Exception {
        try (PipRegistry pip = new PipRegistry();
                NpmRegistry npm = new NpmRegistry();
                Rig rig = new Rig()) {
            String file = "/packages/ab/cd/" + "0".repeat(60) + "/lib-1.0-py3-none-any.whl";
            byte[] wheel = pip.add(FixturePackage.of("lib", "1.0"));
            pip.serve(file, RegistryFixture.page("a/b", wheel));
            pip.serve(
                    "/simple/lib/",
                    RegistryFixture.page(
                            "text/html",
                            ("<a href='" + file + "#sha256=" + Hashes.of(wheel) + "'>x</a>").getBytes(UTF_8)));
            byte[] tarball = npm.add(FixturePackage.of("@corp/lib", "1.0.0").largeFile("data", 1 << 20));
            String policy = """
                    packages:
                      pip: {registry: '%s', deny: [bad]}
                      npm: {scopes: {'@corp': {registry: '%s'}}}
                    tools: {execute: {packages: cache}}
                    """.formatted(pip.url(), npm.url());
            rig.policy(policy).start();

            String lock = rig.out(PROJECT + "uv lock -q && cat uv.lock");
            String index = rig.out("echo ${PIP_INDEX_URL%/}");
            assertThat(lock)
                    .contains("registry = \"" + index + "\"")
                    .containsPattern("https://[a-z.]+" + file)
                    .doesNotContain("bulkhead", "127.0.0.1");

            // A new server and a new VM have seen no page that links to the files' host.
            rig.stop();
            rig.start();
            Answer synced = rig.execute(PROJECT + """
                    tee uv.lock >first.lock
                    uv sync -q --frozen && uv run -q python -c 'import lib; print(lib.version)' && cmp uv.lock first.lock
                    yarn=$(grep -om1 'https://[a-z.]*/yarn/-/' /usr/share/nodejs/corepack/dist/lib/corepack.cjs)
                    # A reader that is still behind when the host closes gets all of it.
                    curl -fsS -H 'Connection: close' --limit-rate 400K "${yarn%yarn/-/}@corp/lib/-/lib-1.0.0.tgz" | sha256sum
                    getent hosts $(hostname)
                    curl -fsS "$(grep -o 'https://[^"]*whl' uv.lock | sed s/lib-/bad-/)"
                    """, "stdin", lock + "\n");
            assertThat(rig.finish(synced).text())
                    .contains("1.0\n" + Hashes.of(tarball), "127.0.0.1", "packages.pip.deny has 'bad'")
                    .doesNotContain("differ", "Blocked");
        }
    }
}
