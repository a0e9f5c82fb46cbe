package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.values.HostPaths;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.NearestWord;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads {@code secrets}, and looks them up for the keys that name one. */
final class SecretsReader {
    private static final AllowedKeys SECRET = AllowedKeys.of(
                    "from-env", "from-file", "from-command", "lifetime", "inject", "hosts", "headers", "query")
            .refusing("a policy never holds a secret's value. Use from-env, from-file or from-command", "value");
    private static final List<String> DEFAULT_HEADERS = List.of("Authorization", "X-API-Key");
    private static final Set<String> FRAMING_HEADERS =
            Set.of("host", "content-length", "transfer-encoding", "connection", "upgrade");
    static final String VARIABLE = "[A-Za-z_][A-Za-z0-9_]{0,127}";

    private final Path folder;
    private final Map<String, Secret> secrets = new LinkedHashMap<>();
    private final Set<Secret> usedByHost = new LinkedHashSet<>();

    SecretsReader(YamlNode node, Path folder) {
        this.folder = folder;
        if (node.isList()) {
            throw node.error("must be a map, as in {API_TOKEN: {from-env: MY_TOKEN, hosts: [api.example.org]}}");
        }
        node.entries().forEach((name, value) -> secrets.put(name, secret(name, value)));
    }

    List<Secret> all() {
        return List.copyOf(secrets.values());
    }

    /** A secret that a tool is given. */
    Secret named(YamlNode reference) {
        Secret secret = find(reference);
        if (secret.inject() == Secret.Injection.PLACEHOLDER && secret.hosts().isEmpty()) {
            throw reference.error(
                    "secrets." + secret.name() + " has no hosts, so its placeholder would never be replaced."
                            + " Give it 'hosts', or 'inject: env' to hand the real value to the guest");
        }
        return secret;
    }

    /** A secret that only the host uses. */
    Secret forHost(YamlNode reference) {
        Secret secret = find(reference);
        usedByHost.add(secret);
        return secret;
    }

    /** Those that {@link #forHost} has been asked for so far. */
    List<Secret> usedByHost() {
        return List.copyOf(usedByHost);
    }

    private Secret find(YamlNode reference) {
        Secret secret = secrets.get(reference.text());
        if (secret == null) {
            throw reference.error("there is no secret '" + reference.text() + "'."
                    + NearestWord.hint(reference.text(), secrets.keySet())
                    + " Define it under the top-level key 'secrets'");
        }
        return secret;
    }

    private Secret secret(String name, YamlNode node) {
        if (!name.matches(VARIABLE)) {
            throw node.error(
                    "a secret's name is its environment variable: use letters, digits and _, with no digit first");
        }
        Section section = node.section(SECRET);
        Secret.Injection inject = section.find("inject")
                .map(it -> it.choice(Secret.Injection.class))
                .orElse(Secret.Injection.PLACEHOLDER);
        if (inject != Secret.Injection.PLACEHOLDER) {
            for (String key : List.of("hosts", "headers", "query")) {
                if (section.find(key).isPresent()) {
                    throw section.get(key)
                            .error("cannot be enforced with 'inject: " + inject.id()
                                    + "', which hands the real value to the guest. Remove one of the two");
                }
            }
        }
        return new Secret(
                name,
                source(node, section),
                inject,
                section.list("hosts", it -> it.as(SecretsReader::host)),
                section.find("headers").isPresent()
                        ? section.list("headers", it -> it.as(SecretsReader::header))
                        : DEFAULT_HEADERS,
                section.find("query").map(SecretsReader::query).orElse(List.of()));
    }

    private Secret.Source source(YamlNode node, Section section) {
        if (Stream.of("from-env", "from-file", "from-command")
                        .flatMap(key -> section.find(key).stream())
                        .count()
                != 1) {
            throw node.error("needs exactly one of from-env, from-file and from-command");
        }
        Optional<YamlNode> command = section.find("from-command");
        if (command.isPresent()) {
            List<String> words = command.get().isList()
                    ? NetworkReader.someOf(command.get()).stream()
                            .map(YamlNode::text)
                            .toList()
                    : List.of("/bin/sh", "-c", command.get().text());
            return new Secret.FromCommand(
                    words, folder, section.find("lifetime").map(LimitsReader::duration));
        }
        if (section.find("lifetime").isPresent()) {
            throw section.get("lifetime").error("applies only to from-command. Remove it");
        }
        if (section.find("from-file").isPresent()) {
            return new Secret.FromFile(section.get("from-file").as(text -> HostPaths.resolve(text, folder)));
        }
        // The text may be the value itself, pasted by mistake, so the error leaves it out.
        if (!section.get("from-env").text().matches(VARIABLE)) {
            throw section.get("from-env").error("must be the name of an environment variable, with no $");
        }
        return new Secret.FromEnv(section.get("from-env").text());
    }

    private static HostPattern host(String text) {
        HostPattern pattern = HostPattern.parse(text);
        if (pattern.hosts() instanceof HostPattern.AnyName) {
            throw new IllegalArgumentException("'*' would hand the value to any host. Name the hosts that it is for");
        }
        if (text.toLowerCase(Locale.ROOT).startsWith("http://")) {
            throw new IllegalArgumentException("a secret is sent only over TLS. Name the host's https:// address");
        }
        return pattern;
    }

    private static String header(String text) {
        if (!text.matches("[A-Za-z0-9_-]+") || FRAMING_HEADERS.contains(text.toLowerCase(Locale.ROOT))) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a header that can carry a secret. Write a name such as X-Token");
        }
        return text;
    }

    private static List<String> query(YamlNode node) {
        if (node.isScalar() && node.text().matches("(?i)true|false|yes|no|on|off")) {
            return node.flag() ? List.of("*") : List.of();
        }
        return node.items().stream().map(YamlNode::text).toList();
    }
}
