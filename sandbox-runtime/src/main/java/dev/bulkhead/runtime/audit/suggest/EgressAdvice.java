package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.policy.egress.PathPattern;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.EventType;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Gathers allow rules for one tool. Each is tried on the policy's own decisions before it is suggested. */
final class EgressAdvice {
    private static final List<String> METHODS = List.of("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS");
    private static final List<Integer> WEB_PORTS = List.of(443, 80);
    private static final Network NO_FIXED_ADDRESSES = new Network(Map.of(), Optional.empty(), Optional.empty());

    /** A pattern decodes percent signs and has wildcards, so a path with either could grant more than itself. */
    private static final Pattern PLAIN_PATH = Pattern.compile("/[A-Za-z0-9._~@:+,=/-]{0,255}");

    private static final Pattern LOCAL_NAME =
            Pattern.compile("[^.]+|.*\\.(internal|local|localhost|localdomain|lan|arpa)");

    private record Addition(Occurrences seen, String remark) {}

    private final ToolPolicy tool;
    private final EgressPolicy today;
    private final Network network;
    private final Map<EgressRule, Addition> added = new LinkedHashMap<>();

    EgressAdvice(ToolPolicy tool, Network network) {
        this.tool = tool;
        this.today = tool.egress();
        this.network = network;
    }

    DenialOutcome judge(Denial denial, Occurrences seen) {
        if (denial.type().equals(EventType.NET_LOOKUP.id())) {
            return lookup(new Host.Name(denial.fact("name")), seen);
        }
        Endpoint endpoint = Endpoint.parse(Host.parse(denial.fact("host")) + ":" + denial.fact("port"), 0);
        return denial.type().equals(EventType.NET_REQUEST.id())
                ? request(endpoint, denial.fact("method"), denial.fact("path"), seen)
                : connection(endpoint, denial, seen);
    }

    private DenialOutcome lookup(Host.Name name, Occurrences seen) {
        if (today.decideLookup(name).allowed()) {
            return DenialOutcome.ALLOWED_BY_NOW;
        }
        Optional<EgressRule> covering = added.keySet().stream()
                .filter(rule -> rule.host().matchesHost(name))
                .findFirst();
        if (covering.isPresent()) {
            return add(covering.get(), seen, "");
        }
        EgressRule rule = wholeConnections(name.value());
        List<Optional<String>> obstacles = WEB_PORTS.stream()
                .map(port -> obstacle(rule, new Endpoint(name, port), ""))
                .toList();
        return obstacles.stream().allMatch(Optional::isPresent)
                ? new DenialOutcome.Withheld(obstacles.get(0).orElseThrow())
                : add(rule, seen, "a lookup names no port, so this is for 80 and 443");
    }

    private DenialOutcome connection(Endpoint endpoint, Denial denial, Occurrences seen) {
        EgressRule rule = added.keySet().stream()
                .filter(narrower -> narrower.host().matches(endpoint))
                .findFirst()
                .orElse(wholeConnections(endpoint.toString()));
        if (!today.decideConnection(endpoint).allowed()) {
            return obstacle(rule, endpoint, denial.fact("address"))
                    .<DenialOutcome>map(DenialOutcome.Withheld::new)
                    .orElseGet(() -> add(rule, seen, ""));
        }
        Optional<String> refusal = refusedAddress(endpoint, denial.fact("address"));
        if (refusal.isPresent()) {
            return new DenialOutcome.Withheld(refusal.get());
        }
        // A cap, or a name in TLS that is not the one looked up, refuses what the rules allow.
        return denial.fact("rule").matches("(?s).*(To allow it|\\.egress\\.deny has).*")
                ? DenialOutcome.ALLOWED_BY_NOW
                : denial.asRecorded();
    }

    private DenialOutcome request(Endpoint endpoint, String method, String path, Occurrences seen) {
        if (today.decideRequest(endpoint, method, path).allowed()) {
            return DenialOutcome.ALLOWED_BY_NOW;
        }
        Decision withEverything = with(wholeConnections(endpoint.toString())).decideRequest(endpoint, method, path);
        if (!withEverything.allowed()) {
            return new DenialOutcome.Withheld(withEverything.reason());
        }
        if (!METHODS.contains(method) || !PLAIN_PATH.matcher(path).matches() || path.contains("..")) {
            return new DenialOutcome.Withheld("its method or path is too unusual to be put in a rule unread");
        }
        EgressRule rule = new EgressRule(
                HostPattern.parse(endpoint.toString()), List.of(method), List.of(PathPattern.parse(path)));
        return obstacle(rule, endpoint, "")
                .<DenialOutcome>map(DenialOutcome.Withheld::new)
                .orElseGet(() -> add(rule, seen, ""));
    }

    /** Why the rule would not help, or must not. */
    private Optional<String> obstacle(EgressRule rule, Endpoint endpoint, String recordedAddress) {
        if (tool.name().isBuiltIn() && !tool.name().equals(ToolName.EXECUTE)) {
            return Optional.of(today.decideConnection(endpoint).reason());
        }
        Decision decision = with(rule).decideConnection(endpoint);
        if (!decision.allowed()) {
            return Optional.of(decision.reason());
        }
        if (endpoint.host() instanceof Host.Address address && !Network.isPublic(address.value())) {
            return Optional.of(kindOf(endpoint, address.value()));
        }
        List<InetAddress> pinned = network.pinned(endpoint.host());
        if (endpoint.host() instanceof Host.Name name
                && pinned.isEmpty()
                && LOCAL_NAME.matcher(name.value()).matches()) {
            return Optional.of("it is a name on a private network");
        }
        return pinned.stream()
                .map(address -> kindOf(endpoint, address))
                .filter(kind -> kind.contains("metadata"))
                .findFirst()
                .or(() -> refusedAddress(endpoint, recordedAddress));
    }

    /** Asks today's rules, since one for an address would itself lift the guard on private addresses. */
    private Optional<String> refusedAddress(Endpoint endpoint, String recorded) {
        List<InetAddress> addresses = endpoint.host() instanceof Host.Address address
                ? List.of(address.value())
                : network.pinned(endpoint.host());
        if (addresses.isEmpty() && !recorded.isEmpty() && Host.parse(recorded) instanceof Host.Address resolved) {
            addresses = List.of(resolved.value());
        }
        List<Decision> decisions = addresses.stream()
                .map(address -> today.decideAddress(endpoint, address, network))
                .toList();
        return decisions.stream().anyMatch(Decision::allowed)
                ? Optional.empty()
                : decisions.stream().findFirst().map(EgressAdvice::withoutMend);
    }

    private String kindOf(Endpoint endpoint, InetAddress address) {
        return withoutMend(withAllow(List.of()).decideAddress(endpoint, address, NO_FIXED_ADDRESSES));
    }

    private static String withoutMend(Decision decision) {
        return decision.reason().replaceFirst("\\. To allow it.*", "");
    }

    private DenialOutcome add(EgressRule rule, Occurrences seen, String remark) {
        List<String> remarks = new ArrayList<>(remark.isEmpty() ? List.of() : List.of(remark));
        if (rule.host().hosts() instanceof HostPattern.OneName one
                && !network.pinned(one.name()).stream().allMatch(Network::isPublic)) {
            remarks.add("network.hosts gives it a private address");
        }
        added.merge(
                rule,
                new Addition(seen, String.join("; ", remarks)),
                (old, more) -> new Addition(old.seen().and(more.seen()), old.remark()));
        return DenialOutcome.SUGGESTED;
    }

    Optional<KeyChange> change() {
        if (added.isEmpty()) {
            return Optional.empty();
        }
        List<KeyChange.Entry> entries = new ArrayList<>();
        today.allow().forEach(rule -> entries.add(KeyChange.Entry.kept(value(rule))));
        added.entrySet().stream()
                .sorted(Comparator.comparing(entry -> entry.getKey().toString()))
                .forEach(entry -> entries.add(new KeyChange.Entry(
                        value(entry.getKey()),
                        Optional.of(entry.getValue().seen()),
                        entry.getValue().remark())));
        return Optional.of(new KeyChange(KeyChange.keyOf(tool, "egress", "allow"), true, entries));
    }

    private static Object value(EgressRule rule) {
        if (!rule.perRequest()) {
            return rule.host().toString();
        }
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("host", rule.host().toString());
        fields.put("methods", rule.methods());
        fields.put("paths", rule.paths().stream().map(PathPattern::toString).toList());
        fields.values().removeIf(List.of()::equals);
        return fields;
    }

    private static EgressRule wholeConnections(String pattern) {
        return new EgressRule(HostPattern.parse(pattern), List.of(), List.of());
    }

    private EgressPolicy with(EgressRule rule) {
        return withAllow(Stream.concat(today.allow().stream(), Stream.of(rule)).toList());
    }

    private EgressPolicy withAllow(List<EgressRule> allow) {
        return new EgressPolicy(
                today.tool(),
                today.kind(),
                allow,
                today.deny(),
                today.maxConnections(),
                today.maxUpload(),
                today.maxDownload());
    }
}
