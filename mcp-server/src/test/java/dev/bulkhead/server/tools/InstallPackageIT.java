package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.TestClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Installs in real VMs from registries on loopback. Each install takes seconds, so each test checks much. */
class InstallPackageIT {
    @TempDir
    Path folder;

    private PipRegistry pip;
    private NpmRegistry npm;

    @BeforeEach
    void startRegistries() throws IOException {
        pip = new PipRegistry();
        npm = new NpmRegistry();
    }

    @AfterEach
    void stopRegistries() {
        pip.close();
        npm.close();
    }

    private InstallBench server(String owner, String pipRules, String npmRules, String more) throws IOException {
        return new InstallBench(
                folder,
                owner,
                "packages: {pip: {registry: '%s', %s}, npm: {registry: '%s', %s}}\n%s"
                        .formatted(pip.url(), pipRules, npm.url(), npmRules, more));
    }

    @Test
    void pipPackagesAreListedWithHashesAndReachARunningInterpreter() throws IOException {
        byte[] app = pip.add(
                FixturePackage.of("my-app", "1.0").needs("built").needs("lib").program("my-app"));
        pip.add(FixturePackage.of("built", "2.0").installScript("test ! -e /workspace/private && touch /opt/built"));
        pip.add(FixturePackage.of("lib", "1.0"));
        pip.add(FixturePackage.of("lib", "1.1").yanked());
        byte[] direct = pip.add(FixturePackage.of("direct", "1.0"));
        String url = pip.origin() + "/files/direct-1.0-py3-none-any.whl";
        try (InstallBench bench = server("a", "flags: [--pre], urls: ['" + url + "']", "", "")) {
            bench.output("s", "python", "kept = 7; open('private', 'w').close()");
            TestClient.Answer answer = bench.installed("s", "pip", "My_App>=1", "--pre", url);

            assertThat(answer.text())
                    .contains(
                            "my-app 1.0 sha256:" + Hashes.of(app),
                            "built 2.0 sha256:",
                            "lib 1.0 ",
                            "from " + url + ":\ndirect 1.0 sha256:" + Hashes.of(direct));
            assertThat(answer.structured().get("installed").findValuesAsText("source"))
                    .containsExactlyInAnyOrder(pip.url(), pip.url(), pip.url(), url);
            assertThat(bench.output("s", "python", "import my_app, built; print(kept, built.version)"))
                    .isEqualTo("7 2.0");
            assertThat(bench.output("s", "bash", "my-app; ls /opt")).isEqualTo("my-app 1.0\nbuilt");
        }
    }

    @Test
    void npmPackagesRunTheirScriptsAndReachRequireImportAndPath() throws IOException {
        npm.add(FixturePackage.of("dep", "1.0.0"));
        npm.add(FixturePackage.of("@corp/app", "1.0.0")
                .needs("dep@^1")
                .program("app")
                .installScript("echo 'exports.ran = true' >> index.js"));
        try (InstallBench bench = server("a", "", "", "")) {
            bench.output("s", "javascript", "var kept = 7");

            assertThat(bench.installed("s", "npm", "@corp/app").text())
                    .contains("@corp/app 1.0.0 sha512:", "dep 1.0.0 sha512:");
            assertThat(bench.output(
                            "s",
                            "javascript",
                            "console.log(kept, require('@corp/app').ran, (await import('dep')).version)"))
                    .isEqualTo("7 true 1.0.0");
            assertThat(bench.output("s", "bash", "app")).isEqualTo("@corp/app 1.0.0");
        }
    }

    @Test
    void skippedScriptsAreToldAndABundledPackageObeysTheDenyList() throws IOException {
        npm.add(FixturePackage.of("app", "1.0.0").installScript("touch ran"));
        npm.add(FixturePackage.of("carrier", "1.0.0")
                .file(
                        "package.json",
                        "{\"name\":\"carrier\",\"version\":\"1.0.0\",\"dependencies\":{\"bad\":\"1\"},\"bundleDependencies\":[\"bad\"]}")
                .file("node_modules/bad/package.json", "{\"name\":\"bad\",\"version\":\"1.0.0\"}"));
        try (InstallBench bench =
                server("a", "", "scripts: false, deny: [bad], urls: ['" + npm.origin() + "/files/']", "")) {
            assertThat(bench.installed("s", "npm", npm.origin() + "/files/app-1.0.0.tgz")
                            .text())
                    .contains("app 1.0.0 sha256:", "scripts of app were skipped, since packages.npm.scripts is false");
            assertThat(bench.refused("s", "npm", "carrier"))
                    .contains("bad 1.0.0 (bundled): packages.npm.deny has 'bad'");
            assertThat(bench.output("s", "bash", "cd /node_modules; echo * app/r*"))
                    .isEqualTo("app app/r*");
        }
    }

    @Test
    void aRefusalNamesThePackageItsDependentAndTheRuleAndInstallsNothing() throws IOException {
        pip.add(FixturePackage.of("good", "1.0"));
        pip.add(FixturePackage.of("app", "1.0").needs("Bad_Lib"));
        pip.add(FixturePackage.of("young", "1.0"));
        pip.add(FixturePackage.of("young", "2.0").published(Instant.now()));
        pip.add(FixturePackage.of("eager", "1.0").needs("young>=2"));
        try (InstallBench bench = server("a", "deny: [bad-lib], min-age: 1d", "mode: off", "")) {
            assertThat(bench.description()).contains("pip: not [bad-lib]", "npm is switched off");
            assertThat(bench.refused("s", "pip", "good", "app"))
                    .contains("package bad-lib: packages.pip.deny has 'bad-lib'. It is a dependency of app 1.0.");
            assertThat(bench.refused("s", "pip", "eager"))
                    .contains("young 2.0: it is younger than packages.pip.min-age", "dependency of eager 1.0");
            assertThat(bench.refused("s", "pip", "good", "--index-url=x")).contains("it is a flag");
            assertThat(bench.refused("s", "pip", "./good")).contains("it is a path");
            assertThat(bench.refused("s", "pip", "good; touch /opt/x")).contains("Refused");
            assertThat(bench.refused("s", "npm", "good")).contains("mode for npm is off");
            assertThat(bench.execute("s", "python", "import good").text()).contains("ModuleNotFoundError");
        }
    }

    @Test
    void aLayerIsReusedOnlyByItsOwnerAndOnlyWhileTheRulesAllowIt() throws IOException {
        pip.add(FixturePackage.of("app", "1.0").needs("lib"));
        pip.add(FixturePackage.of("lib", "1.0"));
        pip.add(FixturePackage.of("lib", "2.0"));
        try (InstallBench bench = server("a", "", "", "")) {
            TestClient.Answer first = bench.installed("one", "pip", "app");
            int asked = pip.requests().size();
            TestClient.Answer second = bench.installed("two", "pip", "app");

            assertThat(second.text()).contains("same install");
            assertThat(second.structured().get("installed"))
                    .isEqualTo(first.structured().get("installed"));
            assertThat(pip.requests()).hasSize(asked);
            assertThat(bench.output("two", "python", "import lib; print(lib.version)"))
                    .isEqualTo("2.0");
        }
        try (InstallBench otherOwner = server("b", "", "", "")) {
            assertThat(otherOwner.installed("one", "pip", "app").text()).doesNotContain("same install");
        }
        try (InstallBench stricter = server("a", "deny: ['lib>=2']", "", "")) {
            assertThat(stricter.installed("three", "pip", "app").text())
                    .contains("lib 1.0")
                    .doesNotContain("same install");
        }
    }

    @Test
    void executeUsesTheCacheUnderTheSameRulesIfThePolicySaysSo() throws IOException {
        pip.add(FixturePackage.of("lib", "1.0"));
        npm.add(FixturePackage.of("lib", "1.0.0"));
        String probe = "curl -sS http://packages.bulkhead.internal/npm/lib";
        try (InstallBench bench = server("a", "deny: [bad]", "", "tools: {execute: {packages: cache}}")) {
            assertThat(bench.output(
                            "s",
                            "bash",
                            "echo lib > r.txt; pip install -q --target /var/tmp/site -r r.txt && ls /var/tmp/site"))
                    .contains("lib.py");
            assertThat(bench.output(
                            "s", "bash", "echo {} > package.json; npm install lib >&2 && cat package-lock.json"))
                    .contains("node_modules/lib")
                    .doesNotContain("bulkhead.internal");
            assertThat(bench.execute("s", "bash", "curl -f ${PIP_INDEX_URL}bad/")
                            .text())
                    .contains("packages.pip.deny has 'bad'");
            assertThat(bench.output("s", "bash", probe)).contains("dist-tags");
        }
        try (InstallBench without = server("b", "", "", "")) {
            assertThat(without.execute("s", "bash", probe).text()).contains("Could not resolve host");
        }
    }
}
