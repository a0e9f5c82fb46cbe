package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.egress.AddressRange;
import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.policy.egress.PathPattern;
import dev.bulkhead.policy.values.HostPaths;
import dev.bulkhead.policy.values.ToolKind;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.NearestWord;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Reads {@code network} and a tool's {@code egress}. */
final class NetworkReader {
    private static final AllowedKeys NETWORK = AllowedKeys.of("hosts", "proxy", "extra-ca");
    private static final AllowedKeys PROXY = AllowedKeys.of("url", "bypass", "credentials");
    private static final AllowedKeys EGRESS =
            AllowedKeys.of("allow", "deny", "max-connections", "max-upload", "max-download");
    private static final AllowedKeys RULE = AllowedKeys.of("host", "methods", "paths");
    private static final List<String> METHODS = List.of(
            "GET",
            "HEAD",
            "POST",
            "PUT",
            "PATCH",
            "DELETE",
            "OPTIONS",
            "QUERY",
            "PROPFIND",
            "PROPPATCH",
            "MKCOL",
            "COPY",
            "MOVE",
            "LOCK",
            "UNLOCK",
            "REPORT",
            "SEARCH",
            "PURGE",
            "TRACE");

    private NetworkReader() {}

    static Network network(YamlNode node, Path folder, SecretsReader secrets) {
        Section section = node.section(NETWORK);
        Map<Host.Name, List<InetAddress>> hosts = new LinkedHashMap<>();
        section.get("hosts").entries().forEach((key, value) -> {
            List<YamlNode> addresses = value.isList() ? someOf(value) : List.of(value);
            Host.Name name = value.checked(() -> pinnedName(key));
            if (hosts.put(
                            name,
                            addresses.stream()
                                    .map(it -> it.as(NetworkReader::address))
                                    .toList())
                    != null) {
                throw value.error(name + " is set twice. Give it one list of addresses");
            }
        });
        return new Network(
                Collections.unmodifiableMap(hosts),
                section.find("proxy").map(it -> proxy(it, secrets)),
                section.find("extra-ca").map(it -> it.as(text -> HostPaths.resolve(text, folder))));
    }

    static EgressPolicy egress(ToolName tool, ToolKind kind, YamlNode node) {
        if (node.isList() || node.isScalar()) {
            throw node.error("must be a map, as in {allow: [api.example.org]}");
        }
        Section section = node.section(EGRESS);
        return new EgressPolicy(
                tool,
                kind,
                section.list("allow", it -> rule(it, NetworkReader::reachable)),
                section.list("deny", it -> rule(it, HostPattern::parseAllPorts)),
                section.find("max-connections").map(it -> it.integer(1, 1024)).orElse(EgressPolicy.DEFAULT_CONNECTIONS),
                section.find("max-upload").map(it -> LimitsReader.size(it, "1KiB", "1024TiB")),
                section.find("max-download").map(it -> LimitsReader.size(it, "1KiB", "1024TiB")));
    }

    /** An empty list could be meant as "none" or as "any", so it is refused. */
    static List<YamlNode> someOf(YamlNode list) {
        if (list.items().isEmpty()) {
            throw list.error("is empty. List at least one item, or remove the key");
        }
        return list.items();
    }

    private static EgressRule rule(YamlNode node, Function<String, HostPattern> hosts) {
        if (node.isScalar()) {
            return new EgressRule(node.as(hosts), List.of(), List.of());
        }
        Section section = node.section(RULE);
        return new EgressRule(
                section.require("host").as(hosts),
                section.find("methods").map(NetworkReader::someOf).orElse(List.of()).stream()
                        .map(it -> it.as(NetworkReader::method))
                        .toList(),
                section.find("paths").map(NetworkReader::someOf).orElse(List.of()).stream()
                        .map(it -> it.as(PathPattern::parse))
                        .toList());
    }

    private static HostPattern reachable(String text) {
        HostPattern pattern = HostPattern.parse(text);
        if (pattern.hosts() instanceof HostPattern.Addresses block
                && block.range().within(AddressRange.MADE_UP)) {
            throw new IllegalArgumentException(AddressRange.MADE_UP + " stands for host names inside a guest."
                    + " Give the address a name in network.hosts, and allow that name");
        }
        return pattern;
    }

    /** Only known methods, since a mistyped one in a deny rule would deny nothing. */
    private static String method(String text) {
        String method = text.toUpperCase(Locale.ROOT);
        if (!METHODS.contains(method)) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not an HTTP method." + NearestWord.hint(text, METHODS));
        }
        return method;
    }

    private static Host.Name pinnedName(String key) {
        if (!key.contains(":") && !key.contains("*") && Host.parse(key) instanceof Host.Name name) {
            return name;
        }
        throw new IllegalArgumentException("the key must be one host name, with no scheme, port or wildcard");
    }

    private static InetAddress address(String text) {
        return AddressRange.literal(text)
                .orElseThrow(() -> new IllegalArgumentException(
                        "'" + text + "' is not an IP address. Write one such as 10.0.0.5, with no port"));
    }

    private static Network.Proxy proxy(YamlNode node, SecretsReader secrets) {
        if (node.isScalar()) {
            return new Network.Proxy(node.as(NetworkReader::proxyEndpoint), List.of(), Optional.empty());
        }
        Section section = node.section(PROXY);
        return new Network.Proxy(
                section.require("url").as(NetworkReader::proxyEndpoint),
                section.list("bypass", it -> it.as(HostPattern::parseAllPorts)),
                section.find("credentials").map(secrets::forHost));
    }

    private static Endpoint proxyEndpoint(String text) {
        if (text.contains("@")) {
            throw new IllegalArgumentException(
                    "takes no user or password. Define a secret whose value is user:password,"
                            + " and write {url: URL, credentials: SECRET_NAME}");
        }
        String bare = text.strip().replaceFirst("(?i)^http://", "").replaceFirst("/$", "");
        if (bare.contains("/")) {
            throw new IllegalArgumentException("'" + text + "' is not an HTTP proxy. Write http://HOST:PORT");
        }
        return Endpoint.parse(bare, 80);
    }
}
