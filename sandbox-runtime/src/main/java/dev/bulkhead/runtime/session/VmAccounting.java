package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.egress.ToolNetwork;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.usage.Account;
import dev.bulkhead.runtime.usage.UsageLog;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Tells the audit log of one VM's start and end, and the usage log of its time and traffic. */
final class VmAccounting {
    private static final System.Logger LOG = System.getLogger(VmAccounting.class.getName());

    /** A killed server charges for this much less at most. */
    private static final Duration METER_EVERY = Duration.ofMinutes(1);

    private final AuditTrail trail;
    private final UsageLog usage;
    private final ToolSession.Plan plan;
    private final Guest vm;
    private final ToolNetwork network;
    private final long started = System.nanoTime();
    private long meteredUntil = started;
    private long meteredSent;
    private long meteredReceived;
    private Future<?> next = CompletableFuture.completedFuture(null);
    private boolean ended;

    VmAccounting(AuditTrail trail, UsageLog usage, ToolSession.Plan plan, Guest vm, ToolNetwork network) {
        this.trail = trail;
        this.usage = usage;
        this.plan = plan;
        this.vm = vm;
        this.network = network;
    }

    synchronized void started(boolean resumed) {
        Limits limits = plan.tool().limits();
        String template = plan.tool().template();
        trail.keep(trail.event(EventType.VM_START)
                .with("how", resumed ? "resumed" : "new")
                .with("template", template.substring(template.lastIndexOf('/') + 1))
                .with("template_version", plan.template().id())
                .with("isolation", plan.tool().isolation().id())
                .with("backend", plan.tool().backend().id())
                .with("accelerator", vm.accelerator())
                .withAny("unenforced", Optional.of(vm.unenforced()).filter(list -> !list.isEmpty()))
                .with("cpus", limits.cpus())
                .with("memory_bytes", limits.memory().bytes())
                .with("disk_bytes", limits.disk().bytes()));
        meterLater();
    }

    private void meterLater() {
        next = Threads.after("vm-metering", METER_EVERY, this::meterOnTime);
    }

    private synchronized void meterOnTime() {
        if (!ended) {
            meter();
            meterLater();
        }
    }

    /** Spans come from the monotonic clock, which stands still while the host sleeps. */
    private void meter() {
        AuditScope scope = plan.scope();
        if (scope.tenant().isEmpty()) {
            return;
        }
        long now = System.nanoTime();
        long sent = network.sent();
        long received = network.received();
        Instant to = Instant.now();
        try {
            usage.ran(
                    new Account(scope.tenant(), scope.user(), scope.sandbox(), false),
                    to.minusNanos(now - meteredUntil),
                    to,
                    plan.tool().limits().cpus(),
                    plan.tool().limits().memory().bytes(),
                    sent - meteredSent,
                    received - meteredReceived);
            meteredUntil = now;
            meteredSent = sent;
            meteredReceived = received;
        } catch (IOException e) {
            LOG.log(System.Logger.Level.WARNING, "Could not record a VM's usage: " + e.getMessage());
        }
    }

    synchronized void ended(String reason) {
        ended = true;
        next.cancel(false);
        meter();
        List<String> left = vm.leftovers();
        trail.close();
        trail.keep(trail.event(EventType.VM_END)
                .with("reason", reason)
                .with("cleanup", left.isEmpty() ? "clean" : "left " + String.join(" and ", left))
                .with("millis", (System.nanoTime() - started) / 1_000_000)
                .with("sent_bytes", network.sent())
                .with("received_bytes", network.received()));
    }
}
