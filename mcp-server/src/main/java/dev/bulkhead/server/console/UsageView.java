package dev.bulkhead.server.console;

import dev.bulkhead.policy.Prices;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.usage.Account;
import dev.bulkhead.runtime.usage.Amounts;
import dev.bulkhead.runtime.usage.UsageQuery;
import dev.bulkhead.runtime.usage.UsageReport;
import dev.bulkhead.server.auth.Identity;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** What was used in a recent span: over time, by sandbox and in all. */
public final class UsageView {
    /** {@code ago} is what {@code usage --since} takes for the same range. */
    private record Span(String ago, ChronoUnit unit, UsageQuery.Period period) {}

    private static final Map<String, Span> SPANS = Map.of(
            "day", new Span("24h", ChronoUnit.HOURS, UsageQuery.Period.HOUR),
            "week", new Span("7d", ChronoUnit.DAYS, UsageQuery.Period.DAY),
            "month", new Span("30d", ChronoUnit.DAYS, UsageQuery.Period.DAY));

    private final Sandboxes sandboxes;

    public UsageView(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    public Map<String, Object> read(Identity reader, String spanName) throws IOException {
        Span span = SPANS.get(spanName.isEmpty() ? "day" : spanName);
        if (span == null) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "span takes day, week or month.");
        }
        Path state = sandboxes.locations().state();
        Optional<Prices> prices = sandboxes.policy().operations().prices();
        Instant now = Instant.now();
        Instant since = now.minus(Durations.parse(span.ago()));
        UsageQuery query = UsageQuery.ALL
                .between(since, Instant.MAX)
                .only(
                        reader.caller().tenant(),
                        reader.role().readsTenant() ? "" : reader.caller().user(),
                        "");

        Map<Instant, Amounts> overTime = new TreeMap<>();
        for (Instant step = since.truncatedTo(span.unit()); !step.isAfter(now); step = step.plus(1, span.unit())) {
            overTime.put(step, Amounts.NONE);
        }
        UsageReport.read(state, query.by(UsageQuery.Grouping.TOTAL, span.period()))
                .rows()
                .forEach(row -> overTime.put(row.start().truncatedTo(span.unit()), row.amounts()));
        UsageReport each = UsageReport.read(state, query.by(UsageQuery.Grouping.SANDBOX, UsageQuery.Period.WHOLE));
        return Map.of(
                "ago",
                span.ago(),
                "since",
                each.since().toString(),
                "currency",
                prices.map(Prices::currency).orElse(""),
                "total",
                form(Map.of(), each.total(), prices),
                "series",
                overTime.entrySet().stream()
                        .map(step -> form(Map.of("start", step.getKey().toString()), step.getValue(), prices))
                        .toList(),
                "accounts",
                each.rows().stream()
                        .map(row -> form(label(row.account()), row.amounts(), prices))
                        .toList());
    }

    private static Map<String, Object> label(Account account) {
        return Map.of("user", account.user(), "name", account.name(), "snapshot", account.snapshot());
    }

    private static Map<String, Object> form(Map<String, Object> label, Amounts amounts, Optional<Prices> prices) {
        Map<String, Object> fields = new LinkedHashMap<>(label);
        fields.put("vcpu_seconds", amounts.vcpuSeconds());
        fields.put("memory_gib_seconds", amounts.memoryGibSeconds());
        fields.put("storage_gib_hours", amounts.storageGibHours());
        fields.put("sent_bytes", amounts.sentBytes());
        fields.put("received_bytes", amounts.receivedBytes());
        prices.ifPresent(set -> fields.put("cost", amounts.cost(set)));
        return fields;
    }
}
