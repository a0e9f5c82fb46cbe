package dev.bulkhead.server.metrics;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Each tenant has a registry of its own, so no filter stands between it and the others. The host's has them all. */
public final class Metrics {
    static final int MAX_TENANTS = 1000;

    private record Books(PrometheusMeterRegistry registry, TenantMeters own, TenantMeters inHosts) {}

    private final Sandboxes sandboxes;
    private final PrometheusMeterRegistry hosts = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<String, Books> tenants = new ConcurrentHashMap<>();
    private boolean hasProcessMeters;

    public Metrics(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    public void count(AuditEvent event) {
        booksOf(event.scope().tenant()).ifPresent(books -> {
            String tool = toolOf(event.scope());
            books.own().count(event, tool);
            books.inHosts().count(event, tool);
        });
    }

    // A hosted server names its own tools, and it is a guest.
    private String toolOf(AuditScope scope) {
        return Stream.concat(
                        Stream.of("job", "sandbox", ToolName.EDIT_FILE),
                        sandboxes.policy(scope.tenant()).tools().keySet().stream()
                                .map(ToolName::id))
                .filter(scope.tool()::equals)
                .findFirst()
                .orElse("other");
    }

    private Optional<Books> booksOf(String tenant) {
        return Optional.ofNullable(
                tenants.size() >= MAX_TENANTS ? tenants.get(tenant) : tenants.computeIfAbsent(tenant, this::open));
    }

    private Books open(String tenant) {
        PrometheusMeterRegistry own = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        return new Books(own, new TenantMeters(own, tenant), new TenantMeters(hosts, tenant));
    }

    /** In Prometheus's text format. */
    public String ofTenant(String tenant) throws IOException {
        Books books = booksOf(tenant)
                .orElseThrow(
                        () -> new Fault(Fault.Code.LIMIT_REACHED, "This server keeps metrics for no further tenant."));
        books.own().show(byTenant().getOrDefault(tenant, List.of()));
        return books.registry().scrape();
    }

    /** Every tenant's, and the process's own. */
    public synchronized String ofHost() throws IOException {
        if (!hasProcessMeters) {
            hasProcessMeters = true;
            List.of(
                            new JvmMemoryMetrics(),
                            new JvmThreadMetrics(),
                            new ProcessorMetrics(),
                            new FileDescriptorMetrics(),
                            new UptimeMetrics())
                    .forEach(binder -> binder.bindTo(hosts));
        }
        Map<String, List<SandboxStatus>> now = byTenant();
        now.keySet().forEach(this::booksOf);
        tenants.forEach((tenant, books) -> books.inHosts().show(now.getOrDefault(tenant, List.of())));
        return hosts.scrape();
    }

    private Map<String, List<SandboxStatus>> byTenant() throws IOException {
        return sandboxes.lifecycle().sandboxes(Optional.empty()).stream()
                .collect(
                        Collectors.groupingBy(status -> status.address().owner().tenant()));
    }
}
