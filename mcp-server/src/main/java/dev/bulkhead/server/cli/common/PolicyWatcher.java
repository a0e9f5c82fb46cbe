package dev.bulkhead.server.cli.common;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import dev.bulkhead.server.tools.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reloads the policies when their files change. One that cannot be used is rejected, and the old ones stay. */
final class PolicyWatcher implements AutoCloseable {
    /** A file must look the same twice in a row, since one that is half written may be a valid, wider policy. */
    private static final Duration LOOK_EVERY = Duration.ofMillis(500);

    /** What made a policy unusable may lie outside its file, as with a mount's missing folder. */
    private static final int LOOKS_BETWEEN_RETRIES = 10;

    private final Supplier<PolicySet> loader;
    private final Tools tools;
    private final CountDownLatch stop = new CountDownLatch(1);
    private final CountDownLatch stopped = new CountDownLatch(1);
    private Optional<String> rejection = Optional.empty();

    /** {@code loader} throws a {@link PolicyException} or a {@link Fault} for policies that cannot be used. */
    PolicyWatcher(Supplier<PolicySet> loader, Tools tools) {
        this.loader = loader;
        this.tools = tools;
    }

    void start() {
        Threads.start("policy-watcher", () -> {
            try {
                record(tools.sandboxes(), "loaded", tools.sandboxes().policies(), Optional.empty());
                watch();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } finally {
                stopped.countDown();
            }
        });
    }

    private void watch() throws InterruptedException {
        // The first reload finds out whether a file has changed since the server read it.
        Map<Path, Object> loaded = Map.of();
        Map<Path, Object> seen = stamps();
        for (int look = 1; !seen.isEmpty() && !stop.await(LOOK_EVERY.toMillis(), TimeUnit.MILLISECONDS); look++) {
            Map<Path, Object> now = stamps();
            boolean retry = rejection.isPresent() && look % LOOKS_BETWEEN_RETRIES == 0;
            if (now.equals(seen) && (retry || !now.equals(loaded))) {
                reload(now);
                loaded = now;
            }
            seen = now;
        }
    }

    private void reload(Map<Path, Object> stamps) {
        PolicySet old = tools.sandboxes().policies();
        try {
            PolicySet fresh = loader.get();
            if (!stamps().equals(stamps) || (fresh.equals(old) && rejection.isEmpty())) {
                return;
            }
            rejection = Optional.empty();
            // A change may switch the log off or on, and is recorded on the side where it is on.
            boolean wasRecording = old.server().operations().audit().enabled();
            if (wasRecording) {
                record(tools.sandboxes(), "reloaded", fresh, Optional.of(old));
            }
            tools.reload(fresh);
            if (!wasRecording) {
                record(tools.sandboxes(), "reloaded", fresh, Optional.empty());
            }
            System.err.println("The policy was reloaded.");
        } catch (PolicyException | Fault e) {
            Optional<String> cause = Optional.of(String.valueOf(e.getMessage()));
            if (!cause.equals(rejection)) {
                rejection = cause;
                tools.sandboxes()
                        .record(new AuditEvent(EventType.POLICY, AuditScope.SERVER)
                                .with("action", "rejected")
                                .with("source", old.server().source())
                                .with("error", cause.get()));
                System.err.println("The changed policy was rejected, and the old one stays: " + cause.get());
            }
        }
    }

    /** One event for the server's policy and for each tenant's, but for those that were the same in {@code old}. */
    private static void record(Sandboxes sandboxes, String action, PolicySet policies, Optional<PolicySet> old) {
        Map<String, Policy> byTenant = new LinkedHashMap<>(Map.of(TenantRuntimes.ANY_TENANT, policies.server()));
        Stream.concat(old.stream(), Stream.of(policies))
                .flatMap(set -> set.tenants().keySet().stream())
                .forEach(tenant -> byTenant.put(tenant, policies.of(tenant)));
        byTenant.forEach((tenant, policy) -> {
            if (old.isEmpty() || !old.get().of(tenant).equals(policy)) {
                sandboxes.record(new AuditEvent(EventType.POLICY, AuditScope.of(tenant, ""))
                        .with("action", action)
                        .with("source", policy.source())
                        .withAny("sha256", policy.file().flatMap(PolicyWatcher::hash))
                        .with("audit", policies.server().operations().audit().enabled()));
            }
        });
    }

    private static Optional<String> hash(Path file) {
        try {
            return Optional.of(Hashes.of(file));
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Links are followed, so a file that is swapped by its link, as Kubernetes does, is seen to change. */
    private Map<Path, Object> stamps() {
        Map<Path, Object> stamps = new HashMap<>();
        for (Policy policy : tools.sandboxes().policies().all()) {
            policy.file().ifPresent(file -> stamps.put(file, stamp(file)));
        }
        return stamps;
    }

    private static Object stamp(Path file) {
        try {
            return Files.readAttributes(file, "unix:ino,size,ctime,lastModifiedTime");
        } catch (IOException e) {
            return "unreadable";
        }
    }

    @Override
    public void close() {
        stop.countDown();
        try {
            var unused = stopped.await(1, TimeUnit.MINUTES);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
