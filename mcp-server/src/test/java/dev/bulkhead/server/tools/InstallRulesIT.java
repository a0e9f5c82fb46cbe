package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The policy's package rules, with the guest's real clients. Each install takes seconds, so each test checks much. */
class InstallRulesIT {
    private PipRegistry pip;
    private NpmRegistry npm;
    private Rig rig;

    @BeforeEach
    void startRegistries() throws IOException {
        pip = new PipRegistry();
        npm = new NpmRegistry();
        rig = new Rig();
    }

    @AfterEach
    void stop() throws Exception {
        pip.close();
        npm.close();
        rig.close();
    }

    private void serve(String pipRules, String npmRules, String more) throws Exception {
        rig.stop();
        rig.policy("packages: {pip: {registry: '%s', %s}, npm: {registry: '%s', %s}}\n%s"
                        .formatted(pip.url(), pipRules, npm.url(), npmRules, more))
                .start();
    }

    private Answer install(String sandbox, String manager, String... packages) {
        return rig.finish(
                rig.call("install_package", "sandbox", sandbox, "manager", manager, "packages", List.of(packages)));
    }

    @Test
    void aRefusalNamesThePackageItsDependentAndTheRule() throws Exception {
        pip.add(FixturePackage.of("app", "1.0").needs("Bad_Lib"));
        pip.add(FixturePackage.of("young", "1.0"));
        pip.add(FixturePackage.of("young", "2.0").published(Instant.now()));
        pip.add(FixturePackage.of("eager", "1.0").needs("young>=2"));
        serve("deny: [bad-lib], min-age: 1d", "mode: off", "");

        assertThat(rig.client().tools().toString()).contains("pip: not [bad-lib]", "npm is switched off");
        assertThat(install("s", "pip", "app").text())
                .contains(
                        "Nothing was installed",
                        "bad-lib: packages.pip.deny has 'bad-lib'. It is a dependency of app 1.0.");
        assertThat(install("s", "pip", "eager").text())
                .contains("young 2.0: it is younger than packages.pip.min-age", "dependency of eager 1.0");
        assertThat(install("s", "npm", "any").text()).contains("mode for npm is off");
        assertThat(rig.ok("sandbox", "action", "status", "sandbox", "s")
                        .path("installs")
                        .asInt(-1))
                .isZero();
    }

    @Test
    void aListedUrlInstallsWithItsScriptSkippedAndItsBundleListed() throws Exception {
        byte[] app = npm.add(FixturePackage.of("app", "1.0.0")
                .file("package.json", """
                        {"name": "app", "version": "1.0.0", "scripts": {"postinstall": "touch ran"},
                         "dependencies": {"inner": "1"}, "bundleDependencies": ["inner"]}""")
                .file("node_modules/inner/package.json", "{\"name\": \"inner\", \"version\": \"1.0.0\"}"));
        serve("", "scripts: false, flags: [--omit=optional], urls: ['" + npm.origin() + "/files/']", "");

        assertThat(install("default", "npm", "--omit=optional", npm.origin() + "/files/app-1.0.0.tgz")
                        .text())
                .contains(
                        "app 1.0.0 sha256:" + Hashes.of(app),
                        "Bundled in other packages:\ninner 1.0.0",
                        "scripts of app were skipped, since packages.npm.scripts is false");
        assertThat(rig.out("ls /node_modules/app; cat /usr/local/lib/package.json"))
                .contains("index.js")
                .doesNotContain("ran", "http");
    }

    @Test
    void aLayerIsReusedOnlyByItsOwnerAndOnlyWhileTheRulesAllowIt() throws Exception {
        pip.add(FixturePackage.of("lib", "1.0"));
        pip.add(FixturePackage.of("lib", "2.0"));
        pip.add(FixturePackage.of("app", "1.0").needs("lib"));
        String app = pip.origin() + "/files/app-1.0-py3-none-any.whl";
        String urls = "urls: ['" + app + "']";
        serve(urls, "", "");
        Answer first = install("one", "pip", app);
        int asked = pip.requests().size();
        Answer second = install("two", "pip", app);

        assertThat(second.text()).contains("same install", "from " + app + ":\napp 1.0 sha256:");
        assertThat(second.structured().get("installed"))
                .isEqualTo(first.structured().get("installed"));
        assertThat(pip.requests()).hasSize(asked);
        assertThat(rig.out("python3 -c 'import lib; print(lib.version)'", "sandbox", "two"))
                .isEqualTo("2.0");

        serve(urls + ", deny: ['lib>=2']", "", "");
        assertThat(install("three", "pip", app).text()).contains("lib 1.0").doesNotContain("same install");

        // Over stdio, other mounts make another owner.
        rig.flags("--mount", Files.createDirectory(rig.home.resolve("project")) + ":/project");
        serve(urls, "", "");
        assertThat(install("one", "pip", app).text()).contains("lib 2.0").doesNotContain("same install");
    }

    @Test
    void executeUsesTheCacheUnderTheSameRulesOnlyIfThePolicySaysSo() throws Exception {
        pip.add(FixturePackage.of("lib", "1.0"));
        npm.add(FixturePackage.of("lib", "1.0.0"));
        serve("deny: [bad]", "", "tools: {execute: {packages: cache}}");

        assertThat(rig.out("echo lib >r.txt; uv pip install -q --target /var/tmp/site -r r.txt && ls /var/tmp/site"))
                .contains("lib.py");
        assertThat(rig.out("echo {} >package.json; npm install lib >&2 && cat package-lock.json"))
                .containsPattern("\"resolved\": \"https://[a-z.]+/lib/-/lib-1.0.0.tgz\"")
                .doesNotContain("bulkhead.internal");
        assertThat(rig.execute("curl -f ${PIP_INDEX_URL}bad/").text()).contains("packages.pip.deny has 'bad'");

        serve("", "", "");
        assertThat(rig.execute("curl http://packages.bulkhead.internal/npm/lib").text())
                .contains("Could not resolve host");
    }
}
