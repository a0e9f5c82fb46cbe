package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import java.net.InetAddress;
import java.util.Optional;

/** What the audit log is told of one connection. */
final class ConnectionAudit {
    private final AuditTrail trail;
    private final Endpoint endpoint;
    private final String group;
    private final long start = System.nanoTime();

    final TrafficLimit sent = TrafficLimit.unlimited();
    final TrafficLimit received = TrafficLimit.unlimited();

    private Optional<String> rule = Optional.empty();
    private Optional<String> address = Optional.empty();

    /** Whose the connection is, once it has been recorded. Its end belongs to the same call. */
    private Optional<AuditScope> opened = Optional.empty();

    ConnectionAudit(AuditTrail trail, Endpoint endpoint, String group) {
        this.group = group;
        this.trail = trail;
        this.endpoint = endpoint;
    }

    synchronized void allowedBy(Decision decision) {
        rule = Optional.of(decision.reason());
    }

    synchronized void resolvedTo(InetAddress resolved) {
        address = Optional.of(resolved.getHostAddress());
    }

    /** Comes before the first packet, and throws a {@link Fault} if it cannot be recorded. */
    synchronized void connecting(InetAddress to, boolean isProxy) {
        resolvedTo(to);
        AuditEvent event = addressed(trail.event(EventType.NET_CONNECT, group))
                .with("allowed", true)
                .withAny("rule", rule);
        trail.require(isProxy ? event.with("proxy", true) : event);
        opened = Optional.of(event.scope());
    }

    /** {@code path} has no query, which is where URLs carry their credentials. */
    void request(String method, String path, Decision decision) {
        trail.note(about(trail.event(EventType.NET_REQUEST, group))
                .with("method", method)
                .with("path", path)
                .with("allowed", decision.allowed())
                .with("rule", decision.reason()));
    }

    void secret(Secret secret, String how) {
        trail.noteOnce(about(
                trail.event(EventType.SECRET, group).with("name", secret.name()).with("how", how)));
    }

    /** A connection to one of the host's own services has neither a rule nor an end worth telling. */
    synchronized void ended(Optional<EgressRefusal> refusal) {
        if (opened.isEmpty() && refusal.isEmpty()) {
            return;
        }
        AuditEvent event = opened.isEmpty()
                ? addressed(trail.event(EventType.NET_CONNECT, group))
                : addressed(new AuditEvent(EventType.NET_CLOSE, opened.get()))
                        .with("sent_bytes", sent.used())
                        .with("received_bytes", received.used())
                        .with("millis", (System.nanoTime() - start) / 1_000_000);
        Optional<String> reason = refusal.map(EgressRefusal::getMessage);
        if (refusal.filter(EgressRefusal::byPolicy).isPresent()) {
            event = event.with("allowed", false).withAny("rule", reason);
        } else if (opened.isEmpty()) {
            event = event.with("allowed", true).withAny("rule", rule).withAny("error", reason);
        } else {
            event = event.withAny("error", reason);
        }
        trail.note(event);
    }

    private AuditEvent addressed(AuditEvent event) {
        return about(event).withAny("address", address);
    }

    private AuditEvent about(AuditEvent event) {
        return event.with("host", endpoint.host().toString()).with("port", endpoint.port());
    }
}
