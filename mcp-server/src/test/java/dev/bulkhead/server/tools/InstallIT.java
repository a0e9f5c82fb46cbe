package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

class InstallIT extends SharedRig {
    private PipRegistry pip;
    private NpmRegistry npm;

    @Override
    protected void configure() throws Exception {
        pip = new PipRegistry();
        npm = new NpmRegistry();
        rig.policy("""
                defaults: {limits: {memory: 256MiB}}
                tools: {install_package: {limits: {memory: 256MiB}}}
                packages:
                  pip: {registry: "%s"}
                  npm: {registry: "%s"}
                """.formatted(pip.url(), npm.url()));
    }

    @AfterAll
    void stopRegistries() {
        pip.close();
        npm.close();
    }

    private JsonNode install(String manager, Object packages) {
        Answer answer = rig.finish(rig.call("install_package", "manager", manager, "packages", packages));
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer.structured().path("installed");
    }

    @Test
    void aPipPackageIsAtOnceUsableInPythonAndInTheRunningInterpreterOfItsSandboxAlone() throws IOException {
        byte[] inner = pip.add(FixturePackage.of("inner", "2.0")
                .file("inner_value.py", "value = 42")
                .installScript("touch /opt/built"));
        pip.add(FixturePackage.of("outer", "1.1").yanked());
        byte[] outer =
                pip.add(FixturePackage.of("outer", "1.0").needs("inner>=2").program("outer-tool"));
        assertThat(rig.execute("kept = 1; import inner_value", "language", "python")
                        .text())
                .contains("ModuleNotFoundError");
        JsonNode installed = install("pip", "[\"outer\"]");
        assertThat(installed.findValuesAsText("name")).containsExactly("inner", "outer");
        assertThat(installed.findValuesAsText("version")).containsExactly("2.0", "1.0");
        assertThat(installed.findValuesAsText("source")).allMatch(source -> source.startsWith(pip.origin()));
        assertThat(installed.findValuesAsText("hash"))
                .containsExactly("sha256:" + Hashes.of(inner), "sha256:" + Hashes.of(outer));
        assertThat(rig.out("import inner_value; inner_value.value + kept", "language", "python"))
                .isEqualTo("43");
        assertThat(rig.out("python3 -c 'import inner_value'; outer-tool; ls /opt"))
                .isEqualTo("outer 1.0\nbuilt");
        assertThat(rig.ok("read_file", "path", "/usr/local/lib/python3.13/dist-packages/inner_value.py")
                        .path("content")
                        .asText())
                .isEqualTo("value = 42");
        assertThat(install("pip", "outer")).isEmpty();
        assertThat(rig.execute("outer-tool", "sandbox", "other")
                        .structured()
                        .path("exit_code")
                        .asInt())
                .isEqualTo(127);
    }

    @Test
    void aWheelLargerThanTheGuestsMemoryInstalls() throws IOException {
        pip.add(FixturePackage.of("large", "1.0").largeFile("large.bin", 270 << 20));
        install("pip", List.of("large"));
        assertThat(rig.out("stat -c %s /usr/local/lib/python3*/dist-packages/large.bin"))
                .isEqualTo(Integer.toString(270 << 20));
    }

    @Test
    void anNpmInstallScriptRunsInAVmThatHasNoWorkspace() throws IOException {
        npm.add(FixturePackage.of("greeter", "1.0.0")
                .file("index.js", "exports.word = 'hi'")
                .program("greet")
                .installScript("(echo ran; ls -A /workspace) >ran.txt; touch /workspace/planted"));
        rig.ok("write_file", "path", "private", "content", "x");
        assertThat(install("npm", List.of("greeter@1")).findValuesAsText("name"))
                .containsExactly("greeter");
        assertThat(rig.out("cat /node_modules/greeter/ran.txt; ls; greet")).isEqualTo("ran\nprivate\ngreeter 1.0.0");
        assertThat(rig.out("require('greeter').word + (await import('greeter')).word", "language", "javascript"))
                .isEqualTo("'hihi'");
    }

    @Test
    void anAptPackageFromDebianIsUsableAndSurvivesItsVm() {
        rig.out("sleep 600 &");
        assertThat(install("apt", List.of("jq", "fortune-mod")).findValuesAsText("name"))
                .as("with what they need and what they recommend")
                .contains("jq", "libjq1", "fortunes-min");
        assertThat(rig.out("echo '{\"a\": 7}' | jq .a; dpkg-query -W -f '${Status}\\n' jq; pgrep -c sleep"))
                .isEqualTo("7\ninstall ok installed\n1");
        ProcessHandle vm = rig.vm("default", "execute");
        vm.destroyForcibly();
        Rig.eventually("the VM has gone", () -> rig.processes().isEmpty());
        assertThat(rig.out("jq -n 1")).isEqualTo("1");
    }

    @Test
    void aFailedInstallAddsNothingAndFlagsUrlsAndPathsAreRefused() throws IOException {
        pip.add(FixturePackage.of("fine", "1.0").file("fine_value.py", ""));
        Answer failed = rig.finish(rig.call("install_package", "packages", List.of("fine", "absent")));
        assertThat(failed.isError()).isTrue();
        assertThat(failed.text()).contains("Nothing was installed", "absent");
        assertThat(rig.ok("sandbox", "action", "status").path("installs").asInt())
                .isZero();
        Map.of(
                        "--index-url=x",
                        "it is a flag",
                        "./local",
                        "it is a path",
                        "http://a.test/x.whl",
                        "it is a URL",
                        "x; touch y",
                        "is not a package")
                .forEach((specifier, reason) -> assertThat(
                                rig.refused("install_package", "packages", List.of(specifier)))
                        .contains(reason));
    }
}
