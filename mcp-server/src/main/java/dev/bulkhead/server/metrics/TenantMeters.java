package dev.bulkhead.server.metrics;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.server.auth.CredentialRejection;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One tenant's meters in one registry. A label's value comes from a fixed list or from the policy, never from an event. */
final class TenantMeters {
    private static final String OTHER = "other";
    private static final Duration[] BUCKETS = Stream.of(50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000)
            .map(Duration::ofMillis)
            .toArray(Duration[]::new);
    private static final Set<String> REASONS = Stream.of(CredentialRejection.Reason.values())
            .map(CredentialRejection.Reason::id)
            .collect(Collectors.toSet());
    private static final Set<EventType> DECIDED = Set.of(
            EventType.FILE, EventType.NET_LOOKUP, EventType.NET_CONNECT, EventType.NET_REQUEST, EventType.CALL_END);

    private final MeterRegistry registry;
    private final Tags tenant;
    private volatile List<SandboxStatus> sandboxes = List.of();

    /** The tenant "" is the server as a whole. */
    TenantMeters(MeterRegistry registry, String name) {
        this.registry = registry;
        this.tenant = Tags.of("tenant", name);
        if (name.isEmpty()) {
            return;
        }
        for (SandboxStatus.State state : SandboxStatus.State.values()) {
            gauge(
                    "sandboxes",
                    tenant.and("state", state.name().toLowerCase(Locale.ROOT)),
                    status -> status.state() == state ? 1 : 0);
        }
        gauge("vms", tenant, status -> status.vms().size());
        gauge("jobs", tenant, status -> status.jobs().size());
    }

    private void gauge(String name, Tags tags, ToIntFunction<SandboxStatus> share) {
        Gauge.builder(
                        "bulkhead." + name,
                        () -> sandboxes.stream().mapToInt(share).sum())
                .tags(tags)
                .register(registry);
    }

    void show(List<SandboxStatus> now) {
        sandboxes = now;
    }

    /** {@code tool} is the event's, as a label. */
    void count(AuditEvent event, String tool) {
        switch (event.type()) {
            case CALL_END -> {
                add("calls", 1, "tool", tool, "outcome", oneOf(event, "outcome", Set.of("ok", "error", "cancelled")));
                Timer.builder("bulkhead.call.duration")
                        .tags(tenant.and("tool", tool))
                        .serviceLevelObjectives(BUCKETS)
                        .register(registry)
                        .record(Duration.ofMillis(number(event, "millis")));
            }
            case VM_START -> add("vm.starts", 1, "tool", tool, "how", oneOf(event, "how", Set.of("new", "resumed")));
            case PACKAGE ->
                add(
                        "packages",
                        1,
                        "result",
                        oneOf(event, "result", Set.of("installed", "reused", "fetched", "refused", "failed")));
            case NET_CLOSE -> addTraffic(event);
            case SUMMARY -> addSummary(event);
            case LOGIN_FAILED ->
                add("login.failures", number(event, "count"), "reason", oneOf(event, "reason", REASONS));
            case POLICY ->
                add("policy.changes", 1, "action", oneOf(event, "action", Set.of("loaded", "reloaded", "rejected")));
            default -> {}
        }
        if (DECIDED.contains(event.type()) && Objects.equals(event.data().get("allowed"), false)) {
            add("denials", 1, "of", event.type().id());
        }
    }

    private void addSummary(AuditEvent summary) {
        Object of = summary.data().get("of");
        DECIDED.stream()
                .filter(type -> type.id().equals(of))
                .forEach(type -> add("denials", number(summary, "denied"), "of", type.id()));
        if (EventType.NET_CLOSE.id().equals(of)) {
            addTraffic(summary);
        }
    }

    private void addTraffic(AuditEvent event) {
        add("network.bytes", number(event, "sent_bytes"), "direction", "sent");
        add("network.bytes", number(event, "received_bytes"), "direction", "received");
    }

    private void add(String name, long amount, String... labels) {
        registry.counter("bulkhead." + name, tenant.and(labels)).increment((double) amount);
    }

    private static String oneOf(AuditEvent event, String field, Set<String> known) {
        return event.data().get(field) instanceof String value && known.contains(value) ? value : OTHER;
    }

    private static long number(AuditEvent event, String field) {
        return event.data().get(field) instanceof Number number ? number.longValue() : 0;
    }
}
