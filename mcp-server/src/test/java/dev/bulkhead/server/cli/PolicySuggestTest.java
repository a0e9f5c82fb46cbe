package dev.bulkhead.server.cli;

import static dev.bulkhead.server.cli.Commands.event;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.yaml.YamlNode;
import dev.bulkhead.policy.yaml.YamlReader;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.server.cli.common.CommonFlags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class PolicySuggestTest {
    private static final AuditScope ACME = AuditScope.of("acme", "u1");

    @TempDir
    Path folder;

    private Commands commands;
    private Path file;

    @BeforeEach
    void makeFolders() throws IOException {
        commands = new Commands(folder.resolve("state"));
        file = folder.resolve("policy.yaml");
        Files.createDirectories(folder.resolve("src/.git/hooks"));
        Files.createDirectories(folder.resolve("data"));
    }

    private static AuditEvent denied(EventType type, AuditScope scope, Object... data) {
        return event(type, scope, data)
                .with("allowed", false)
                .with(
                        "rule",
                        switch (type) {
                            case FILE -> "read-only";
                            case PACKAGE -> "packages.pip.allow does not list it";
                            default -> "To allow it";
                        });
    }

    private static AuditEvent lookup(String tool, String name) {
        return denied(EventType.NET_LOOKUP, ACME.withTool(tool), "name", name);
    }

    private static AuditEvent connect(String host, int port) {
        return denied(EventType.NET_CONNECT, ACME.withTool("execute"), "host", host, "port", port);
    }

    private static AuditEvent request(String method, String path) {
        return denied(
                EventType.NET_REQUEST,
                ACME.withTool("execute"),
                "host",
                "api.test",
                "port",
                443,
                "method",
                method,
                "path",
                path);
    }

    private static AuditEvent write(String path) {
        return denied(EventType.FILE, ACME.withTool("write_file"), "action", "write", "path", path);
    }

    private static AuditEvent pip(String name) {
        return denied(EventType.PACKAGE, ACME.withTool("install_package"), "manager", "pip", "name", name);
    }

    private String suggest(String... flags) {
        return commands.out(Stream.concat(Stream.of("policy", "suggest", "--policy", file.toString()), Stream.of(flags))
                .toArray(String[]::new));
    }

    /** Lays the suggestion over the file as the manual says: maps merge and lists replace. */
    private Policy apply(String suggestion) throws IOException {
        ObjectNode merged = (ObjectNode) tree(YamlReader.read(Files.readAllBytes(file)));
        merge(merged, tree(YamlReader.read(suggestion.getBytes(UTF_8))));
        return PolicyLoader.load(Files.writeString(file, merged.toString()));
    }

    private static JsonNode tree(YamlNode node) {
        ObjectMapper json = new ObjectMapper();
        if (node.isScalar()) {
            return json.valueToTree(
                    node.text().matches("true|false") ? (Object) Boolean.valueOf(node.text()) : node.text());
        }
        if (node.isList()) {
            return json.createArrayNode()
                    .addAll(node.items().stream().map(PolicySuggestTest::tree).toList());
        }
        ObjectNode map = json.createObjectNode();
        node.entries().forEach((key, value) -> map.set(key, tree(value)));
        return map;
    }

    private static void merge(ObjectNode below, JsonNode above) {
        above.properties().forEach(entry -> {
            if (below.get(entry.getKey()) instanceof ObjectNode inner) {
                merge(inner, entry.getValue());
            } else {
                below.set(entry.getKey(), entry.getValue());
            }
        });
    }

    @Test
    void theAppliedSuggestionAllowsWhatWasDeniedAndNoMore() throws IOException {
        Files.writeString(file, """
                packages:
                  pip: {allow: ["requests>=2"], deny: [left-pad]}
                tools:
                  execute:
                    egress:
                      allow: ["*.old.test", "db.test:5432", {host: api.test, methods: [GET]}]
                      deny: [admin.test]
                custom-tools:
                  notify: {description: Sends a note., run: [/usr/bin/true]}
                servers:
                  web: {run: [/usr/bin/true]}
                """);
        Policy before = PolicyLoader.load(file);
        commands.record(
                lookup("execute", "new.test"),
                lookup("execute", "new.test"),
                lookup("execute", "a.old.test"),
                lookup("execute", "ssh.test"),
                connect("ssh.test", 22),
                connect("db.test", 5433),
                request("POST", "/v1/items"),
                lookup("notify", "chat.test"),
                lookup("web", "docs.test"),
                pip("Some_Thing==1.0"),
                pip("requests"));
        String original = Files.readString(file);
        String suggestion = suggest();
        assertThat(file).hasContent(original);
        assertThat(suggestion)
                .contains("on purpose", "Each list is whole", "allows them by now: 2 denials")
                .containsPattern("- \"new.test\"  # new: denied 2 times, last at 20");

        Policy after = apply(suggestion);
        Map<String, List<String>> added = new HashMap<>();
        after.tools().forEach((name, tool) -> {
            EgressPolicy old = before.tool(name).egress();
            assertThat(tool)
                    .usingRecursiveComparison()
                    .ignoringFields("egress.allow")
                    .isEqualTo(before.tool(name));
            List<EgressRule> allow = tool.egress().allow();
            assertThat(allow.subList(0, old.allow().size())).isEqualTo(old.allow());
            added.put(
                    name.id(),
                    allow.stream()
                            .skip(old.allow().size())
                            .map(EgressRule::toString)
                            .toList());
        });
        added.values().removeIf(List::isEmpty);
        assertThat(added)
                .isEqualTo(Map.of(
                        "execute",
                        List.of(
                                "db.test:5433",
                                "new.test",
                                "ssh.test:22",
                                "{host: api.test:443, methods: [POST], paths: [/v1/items]}"),
                        "notify",
                        List.of("chat.test"),
                        "web",
                        List.of("docs.test")));
        assertThat(after.packages(PackageManager.PIP).allow().orElseThrow()).hasToString("[requests>=2, some-thing]");
        assertThat(suggest())
                .contains("nothing to suggest", "by now: 11 denials")
                .doesNotContain("Not suggested");
    }

    @Test
    void whatAGuardRefusesIsListedApartWithItsReason() throws IOException {
        Files.writeString(file, """
                network: {hosts: {meta.test: 169.254.169.254}}
                packages:
                  pip: {allow: [six], deny: [left-pad], min-age: 7d}
                defaults:
                  mounts: [{host: src, at: /src, hide: [.env]}]
                tools:
                  execute:
                    egress:
                      allow: [rebound.test, {host: api.test, methods: [GET]}]
                      deny: [admin.test, {host: api.test, methods: [DELETE]}]
                """);
        Map<AuditEvent, String> reasons = new LinkedHashMap<>();
        reasons.put(request("DELETE", "/x"), "egress.deny has");
        reasons.put(request("POST", "/**"), "too unusual");
        reasons.put(request("POST", "/%2A"), "too unusual");
        reasons.put(connect("169.254.169.254", 80), "cloud metadata address");
        reasons.put(connect("10.0.0.5", 22), "private address");
        reasons.put(connect("[::ffff:127.0.0.1]", 80), "loopback address");
        reasons.put(connect("rebound.test", 443).with("address", "192.168.0.9"), "private address");
        reasons.put(connect("rebound.test", 80).with("rule", "max-connections is 1"), "max-connections is 1");
        reasons.put(lookup("execute", "admin.test"), "egress.deny has");
        reasons.put(lookup("execute", "metadata.google.internal"), "private network");
        reasons.put(lookup("execute", "meta.test"), "cloud metadata address");
        reasons.put(lookup("execute", "*"), "not a valid");
        reasons.put(lookup("execute", "x.test\nunsafe: {no-jail: true}\033\u2028"), "not a valid");
        reasons.put(lookup("read_file", "a.test"), "no rule can give it one");
        reasons.put(lookup("install_package", "a.test"), "only the package cache");
        reasons.put(lookup("gone", "a.test"), "no such tool");
        reasons.put(write("/src/.env"), "hides it");
        reasons.put(write("/src/.git/hooks/pre-commit"), "git");
        reasons.put(write("/etc/passwd"), "no mount");
        reasons.put(pip("left-pad"), "pip.deny has");
        reasons.put(pip("--pre"), "is a flag");
        reasons.put(pip("*"), "not a valid");
        reasons.put(pip("six").with("rule", "it is younger than packages.pip.min-age"), "min-age");
        commands.record(reasons.keySet().toArray(AuditEvent[]::new));

        assertThat(suggest().lines()).allMatch(line -> line.matches("|#[ -~]*"));
        JsonNode suggestion = commands.json("policy", "suggest", "--policy", file.toString());
        assertThat(suggestion.path("changes")).isEmpty();
        assertThat(suggestion.path("not_suggested").findValuesAsText("reason"))
                .zipSatisfy(
                        reasons.values(), (reason, part) -> assertThat(reason).contains(part));
    }

    @Test
    void aMountBecomesWritableForOneToolAndKeepsWhatItHides() throws IOException {
        Files.writeString(file, """
                defaults:
                  workspace: read-only
                  hide: ["*.pem"]
                  mounts: [{host: src, at: /src, hide: [.env]}, {host: data, at: /data}]
                """);
        Policy before = PolicyLoader.load(file);
        commands.record(write("/src/a.txt"), write("/flag/b"), write("/tmp/c"));
        String suggestion = suggest("--mount", folder.resolve("data") + ":/flag");
        assertThat(suggestion).contains("/flag comes from --mount");

        Policy after = apply(suggestion);
        assertThat(Stream.of("/src/a.txt", "/tmp/c", "/src/.env", "/src/k.pem", "/data/x", "/flag/b")
                        .filter(path -> Explanation.of(after)
                                .mayWrite(ToolName.WRITE_FILE, GuestPath.parse(path))
                                .allowed()))
                .containsExactly("/src/a.txt", "/tmp/c");
        assertThat(after.tool(ToolName.WRITE_FILE).mounts()).hasSize(2);
        assertThat(after.tool(ToolName.EXECUTE)).usingRecursiveComparison().isEqualTo(before.tool(ToolName.EXECUTE));
    }

    @Test
    void denialsUnderAnotherPolicyAreKeptOutOfThisOne() throws IOException {
        Path own = Files.writeString(folder.resolve("own.yaml"), "tools: {execute: {egress: {allow: [kept.test]}}}");
        Files.writeString(file, "tenants: {acme: {policy: own.yaml}}");
        String project = CommandLine.populateCommand(new CommonFlags(), "--policy", file.toString())
                .localCaller()
                .user();
        commands.record(
                lookup("execute", "of-acme.test"),
                denied(EventType.NET_LOOKUP, AuditScope.of("local", "another").withTool("execute"), "name", "far.test"),
                event(EventType.SUMMARY, ACME, "of", "net.lookup", "denied", 40));
        assertThat(suggest("--tenant", "acme"))
                .contains(own.toString(), "kept.test", "of-acme.test", "sum", "40 denials");
        assertThat(suggest())
                .contains("far.test", "Counted, from local runs", "see --tenant")
                .doesNotContain("of-acme");

        commands.record(
                denied(EventType.NET_LOOKUP, AuditScope.of("local", project).withTool("execute"), "name", "near.test"));
        assertThat(suggest()).contains("near.test", "Left out, from local runs").doesNotContain("far.test");
    }
}
