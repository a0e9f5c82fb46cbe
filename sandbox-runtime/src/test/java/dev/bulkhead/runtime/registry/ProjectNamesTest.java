package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fixtures.ProjectRegistry;
import dev.bulkhead.runtime.fixtures.SocketConnection;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.DefaultRegistry;
import dev.bulkhead.runtime.templates.Template;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The template's clients look at maven.test, plugins.test and crates.test. */
class ProjectNamesTest {
    @TempDir
    Path folder;

    private interface Check {
        void run(CacheSession session) throws Exception;
    }

    private void under(String yaml, Check check) throws Exception {
        under("""
                registry maven https://maven.test/maven2
                registry gradle-plugins https://plugins.test/m2
                registry cargo https://crates.test/
                registry go https://off
                """, yaml, check);
    }

    private void under(String contents, String yaml, Check check) throws Exception {
        Files.writeString(folder.resolve("contents.txt"), contents);
        Policy policy = PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), yaml));
        try (Egress egress = new Egress(policy, new SecretStore(policy, Map.of()));
                PackageCache cache = new PackageCache(policy, egress, folder)) {
            Template template = CacheFixture.template(folder, URI.create("https://index.test/"));
            assertThat(DefaultRegistry.allOf(template)).doesNotContainKey(DefaultRegistry.GO);
            check.run(cache.open(template, "one", policy.tool(ToolName.EXECUTE)));
        }
    }

    private static Endpoint at(String url) {
        return RegistryName.endpointOf(URI.create(url)).orElseThrow();
    }

    private static String get(CacheSession session, String url) throws IOException {
        URI origin = session.originAt(at(url)).orElseThrow();
        try (TcpFixture entrance = TcpFixture.plain(socket -> session.accept(origin, SocketConnection.of(socket)));
                Socket socket = new Socket(InetAddress.getLoopbackAddress(), entrance.port())) {
            String request =
                    "GET " + URI.create(url).getRawPath() + " HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n";
            socket.getOutputStream().write(request.getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @Test
    void theDefaultNamesLeadToThePolicysRegistryEvenIfEgressAllowsThem() throws Exception {
        try (ProjectRegistry registry = new ProjectRegistry()) {
            registry.artifact("org.example:lib", "1", "jar", Instant.EPOCH);
            registry.crate("other", "1.0.0", Instant.EPOCH);
            String jar = "/org/example/lib/1/lib-1.jar";
            String yaml = """
                    packages: {maven: {registry: '%1$s'}, cargo: {registry: '%1$s'}}
                    tools: {execute: {packages: cache, egress: {allow: [maven.test]}}}
                    """;
            under(yaml.formatted(registry.url()), session -> {
                assertThat(get(session, "https://maven.test/maven2" + jar))
                        .startsWith("HTTP/1.1 200")
                        .endsWith(jar);
                assertThat(get(session, "https://plugins.test/m2" + jar))
                        .startsWith("HTTP/1.1 200")
                        .endsWith(jar);
                assertThat(get(session, "https://maven.test" + jar)).startsWith("HTTP/1.1 404");
                assertThat(get(session, "https://crates.test/ot/he/other")).contains("cksum");
                assertThat(session.keeps(at("https://maven.test"))).isTrue();
                assertThat(session.keeps(at("https://index.test"))).isFalse();
            });
        }
    }

    @Test
    void aManagerThatIsOffHasNoName() throws Exception {
        under("tools: {execute: {packages: cache}}", session -> {
            assertThat(session.answersFor(new Host.Name("maven.test"))).isFalse();
            assertThat(session.keeps(at("https://crates.test"))).isFalse();
        });
    }

    @Test
    void javaReadsTheTrustStoreThatItsOptionsNameWithNoPassword() throws Exception {
        under("{packages: {maven: }, tools: {execute: {packages: cache}}}", session -> {
            Map<GuestPath, byte[]> files =
                    session.clientFiles(new TestCa().pem().getBytes(UTF_8));
            GuestPath path = files.keySet().iterator().next();
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(new ByteArrayInputStream(files.get(path)), null);

            assertThat(store.size()).isOne();
            assertThat(session.clientSettings().get("JAVA_TOOL_OPTIONS")).contains("trustStore=" + path);
        });
    }

    @Test
    void aMavenOrACargoThatTheTemplateLacksFindsTheCacheToo() throws Exception {
        try (ProjectRegistry registry = new ProjectRegistry()) {
            registry.artifact("org.example:lib", "1", "jar", Instant.EPOCH);
            String yaml = "{packages: {maven: {registry: '%s'}, cargo: }, tools: {execute: {packages: cache}}}"
                    .formatted(registry.url());
            byte[] certificates = new TestCa().pem().getBytes(UTF_8);
            GuestPath settings = GuestPath.parse("/.cargo/config.toml");
            under(yaml, session -> assertThat(session.clientFiles(certificates)).doesNotContainKey(settings));
            under("", yaml, session -> {
                assertThat(get(session, MavenSuperPom.REPOSITORY + "/org/example/lib/1/lib-1.jar"))
                        .startsWith("HTTP/1.1 200");
                assertThat(session.clientFiles(certificates).get(settings))
                        .asString(UTF_8)
                        .contains("sparse+http://" + Template.CACHE_HOST + "/cargo/");
            });
        }
    }
}
