package dev.bulkhead.server.templates;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.fixtures.FixtureImage;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.ImageLayer;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Builds and boots templates, in a cache of its own that starts with links to the user's {@code base}. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TemplatesIT {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Path userCache = Path.of(System.getenv()
                    .getOrDefault("XDG_CACHE_HOME", System.getenv().getOrDefault("HOME", "") + "/.cache"))
            .resolve("bulkhead");

    // Beside the user's cache, since a hard link cannot cross file systems.
    private final Path folder = Files.createTempDirectory(Files.createDirectories(userCache), "test-");

    TemplatesIT() throws IOException {}

    @BeforeAll
    void linkBase() throws Exception {
        ServerProcess build =
                ServerProcess.builder(folder.resolve("first-state")).command("template", "build", "--json");
        String id = JSON.readTree(build.process().getInputStream())
                .at("/templates/0/id")
                .asText();
        assertThat(build.awaitExit()).as(build.stderr().text()).isZero();
        Path own = Files.createDirectories(folder.resolve("cache/bulkhead/templates/" + id));
        for (Path file : Folders.list(userCache.resolve("templates/" + id))) {
            Files.createLink(own.resolve(file.getFileName()), file);
        }
        // As an imported template, it is not built again by --refresh.
        Files.writeString(own.resolveSibling("base.imported.json"), "{\"format\": 1, \"id\": \"" + id + "\"}");
    }

    @AfterAll
    void removeFolder() throws IOException {
        Folders.delete(folder);
    }

    private ServerProcess.Builder bulkhead() {
        return ServerProcess.builder(folder.resolve("state"))
                .env("XDG_CACHE_HOME", folder.resolve("cache").toString())
                .inFolder(folder);
    }

    private JsonNode template(String... words) throws Exception {
        ServerProcess command = bulkhead().flags(words).command("template", "--json");
        JsonNode answer = JSON.readTree(command.process().getInputStream());
        assertThat(command.awaitExit()).as(command.stderr().text()).isZero();
        return answer;
    }

    private String refusedBuild(String yaml) throws Exception {
        write("refused.yaml", yaml);
        ServerProcess command = bulkhead().command("template", "build", "refused.yaml");
        String errors = command.stderr().awaitEnd();
        assertThat(command.awaitExit()).as(errors).isEqualTo(1);
        return errors;
    }

    private void write(String name, String text) throws IOException {
        Files.writeString(folder.resolve(name), text);
    }

    private static TestClient.Answer finish(TestClient client, String tool, Map<String, Object> arguments) {
        TestClient.Answer answer = client.call(tool, arguments);
        while (answer.structured().has("job")) {
            answer = client.call(
                    "job", Map.of("id", answer.structured().get("job").asText()));
        }
        return answer;
    }

    private static String output(TestClient client, String sandbox, String language, String code) {
        TestClient.Answer answer =
                client.call("execute", Map.of("sandbox", sandbox, "language", language, "code", code));
        StringBuilder output =
                new StringBuilder(answer.structured().path("stdout").asText());
        while (answer.structured().has("job")) {
            answer = client.call(
                    "job", Map.of("id", answer.structured().path("job").asText()));
            output.append(answer.structured().path("stdout").asText());
        }
        assertThat(answer.structured().path("exit_code").asInt(-1))
                .as(answer.text())
                .isZero();
        return output.toString().strip();
    }

    @Test
    void aTemplateFileIsBuiltInAVmOnFirstUse() throws Exception {
        Path trace = folder.resolve("trace");
        Files.createDirectory(folder.resolve("kit"));
        write("kit/data", "from the host");
        Files.createSymbolicLink(folder.resolve("kit/link"), Files.writeString(folder.resolve("private"), "private"));
        write("tools.yaml", """
                pip: [first]
                environment: {GREETING: hello, PATH: "/opt/bin:$PATH"}
                files:
                  - {at: /opt/kit, host: kit}
                  - {at: /opt/bin/greet, text: "#!/bin/sh\\necho $GREETING", mode: 755}
                setup:
                  - greet >/etc/greeting; rm /usr/bin/unzip
                  - mkdir -p @ && touch @/trace
                """.replace("@", folder.toString()));
        try (PipRegistry pip = new PipRegistry()) {
            pip.add(FixturePackage.of("first", "1.0"));
            write(
                    "debian.yaml",
                    "{tools: {execute: {template: tools.yaml}}, packages: {pip: {registry: '" + pip.url() + "'}}}");
            try (ServerProcess server =
                            bulkhead().flags("--policy", "debian.yaml").stdio();
                    TestClient client = server.connect(Transport.STDIO)) {
                assertThat(output(client, "d", "bash", """
                        greet; cat /etc/greeting /opt/kit/data; echo
                        test ! -e /usr/bin/unzip -a ! -e /opt/kit/link && find /usr/local/lib/python3* -name 'first*.pyc' -o -path '*/first/*.pyc'
                        """))
                        .startsWith("hello\nhello\nfrom the host\n")
                        .endsWith(".pyc");

                Files.move(folder.resolve("kit"), folder.resolve("moved"));
                assertThat(finish(client, "execute", Map.of("sandbox", "other", "code", "true"))
                                .text())
                        .contains("names .../kit, which is missing")
                        .doesNotContain(folder.toString());
                Files.move(folder.resolve("moved"), folder.resolve("kit"));
            }
        }
        assertThat(trace).doesNotExist();
        assertThat(template("show", "tools.yaml", "--sbom", "-").findValuesAsText("purl"))
                .contains("pkg:pypi/first@1.0")
                .anyMatch(purl -> purl.matches("pkg:deb/debian/libc6@.*\\?distro=debian-13&upstream=glibc"))
                .anyMatch(purl -> purl.startsWith("pkg:generic/linux@"));
    }

    @Test
    void aBusyboxImageRunsAndARebuildAndAPruneLeaveAPausedSandboxAlone() throws Exception {
        write("busybox-policy.yaml", "tools: {execute: {template: busybox.yaml}}");
        try (DockerRegistry registry = new DockerRegistry(folder)) {
            write("busybox.yaml", "image: " + registry.push("busybox", HostImage.busybox("old")));
            JsonNode built = template("build", "busybox.yaml").at("/templates/0");
            assertThat(built.path("image").asText()).contains("/busybox:1@sha256:");
            String old = built.path("id").asText();
            try (ServerProcess server =
                            bulkhead().flags("--policy", "busybox-policy.yaml").stdio();
                    TestClient client = server.connect(Transport.STDIO)) {
                assertThat(client.tools().toString()).contains("Runs bash (no Python or JavaScript) in");
                assertThat(output(client, "b", "bash", "kept=(a b); echo $FROM_IMAGE; ls /data; id -un; touch here"))
                        .isEqualTo("yes\nold\nsandbox");
                assertThat(finish(client, "execute", Map.of("sandbox", "b", "language", "python", "code", "1"))
                                .text())
                        .contains("the template busybox has no python3");
                assertThat(finish(client, "install_package", Map.of("sandbox", "b", "packages", List.of("a")))
                                .text())
                        .contains("has no python3", "in the template's file");
                assertThat(finish(
                                        client,
                                        "install_package",
                                        Map.of("sandbox", "b", "manager", "apt", "packages", List.of("jq")))
                                .text())
                        .contains("is not Debian");
                assertThat(client.call("sandbox", Map.of("action", "pause", "sandbox", "b"))
                                .isError())
                        .isFalse();
            }
            registry.push("busybox", HostImage.busybox("new"));
            assertThat(template("build", "busybox.yaml", "--refresh")
                            .at("/templates/0/id")
                            .asText())
                    .isNotEqualTo(old);
            assertThat(template("prune").path("removed").toString()).doesNotContain(old);
            try (ServerProcess server =
                            bulkhead().flags("--policy", "busybox-policy.yaml").stdio();
                    TestClient client = server.connect(Transport.STDIO)) {
                assertThat(output(client, "b", "bash", "echo ${kept[1]}; ls /data"))
                        .isEqualTo("b\nold");
                assertThat(output(client, "later", "bash", "ls /data")).isEqualTo("new");
                client.call("sandbox", Map.of("action", "delete", "sandbox", "b"));
            }
            assertThat(template("prune").path("removed").toString()).contains(old);
            assertThat(refusedBuild("{from: busybox.yaml, apt: [jq]}")).contains("has no apt-get");
        }
    }

    @Test
    void aGlibcImageKeepsItsOwnProgramsAndTakesPackagesInItsFileAndLater() throws Exception {
        try (DockerRegistry registry = new DockerRegistry(folder);
                PipRegistry pip = new PipRegistry()) {
            pip.add(FixturePackage.of("first", "1.0"));
            pip.add(FixturePackage.of("first", "1.1").installScript("true"));
            pip.add(FixturePackage.of("second", "2.0").needs("first").program("second-tool"));
            write("glibc.yaml", "image: " + registry.push("team/glibc", HostImage.glibc()));
            write("upper.yaml", """
                    from: glibc.yaml
                    pip: [first]
                    files: [{at: /bin/note, text: copied}]
                    setup: ['echo $(</usr/bin/note) >/made']
                    """);
            write(
                    "glibc-policy.yaml",
                    "{defaults: {template: upper.yaml}, packages: {pip: {source-builds: false, registry: '" + pip.url()
                            + "'}}}");

            try (ServerProcess server =
                            bulkhead().flags("--policy", "glibc-policy.yaml").stdio();
                    TestClient client = server.connect(Transport.STDIO)) {
                assertThat(client.tools().toString()).contains("if the operator's image has them");
                TestClient.Answer installed =
                        finish(client, "install_package", Map.of("sandbox", "g", "packages", List.of("second")));
                assertThat(installed.structured().path("installed").findValuesAsText("name"))
                        .as(installed.text())
                        .containsExactly("second");
                assertThat(output(client, "g", "bash", """
                        echo $BASH_VERSION $(</made) >out; [[ ! -e /etc/debian_version ]] && second-tool
                        python3 -c 'import first; print(first.version)'
                        """)).isEqualTo("second 2.0\n1.0");
                String version = Programs.run(List.of("/bin/bash", "-c", "echo $BASH_VERSION"), false)
                        .text();
                assertThat(client.call("read_file", Map.of("sandbox", "g", "path", "out"))
                                .text())
                        .contains(version + " copied");
            }
        }
    }

    @Test
    void aBuildThatFailsSaysWhereAndWhy() throws Exception {
        assertThat(refusedBuild("setup: ['true', 'echo looking; getent hosts files.example.test']"))
                .contains("setup command 2 of 2 failed", "only the package cache", "looking");
        new FixtureImage(new ImageLayer().file("app", "")).writeLayout(folder.resolve("bare.tar"));
        assertThat(refusedBuild("image-archive: bare.tar")).contains("neither /bin/bash nor /bin/sh");
    }
}
