package dev.bulkhead.server.cli.audit;

import dev.bulkhead.policy.Prices;
import dev.bulkhead.runtime.usage.Account;
import dev.bulkhead.runtime.usage.Amounts;
import dev.bulkhead.runtime.usage.UsageQuery;
import dev.bulkhead.runtime.usage.UsageQuery.Grouping;
import dev.bulkhead.runtime.usage.UsageQuery.Period;
import dev.bulkhead.runtime.usage.UsageReport;
import dev.bulkhead.server.cli.common.TextTable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** A usage report as a table, as CSV and for JSON. All three have the same columns. */
record UsageFormats(UsageQuery query, UsageReport report, Optional<Prices> prices) {
    String text() {
        String span = (report.since().equals(Instant.EPOCH) ? "" : " from " + report.since()) + " until "
                + Instant.ofEpochSecond(report.until().getEpochSecond());
        if (report.rows().isEmpty()) {
            return "Nothing was used" + span + ".";
        }
        List<Map<String, Object>> rows = new ArrayList<>(rows());
        List<String> names = names();
        if (rows.size() > 1) {
            Map<String, Object> total = amounts(report.total());
            total.put(names.get(0), "total");
            rows.add(total);
        }
        List<String> headings = names.stream()
                .map(name -> name.toUpperCase(Locale.ROOT).replace('_', '-'))
                .toList();
        return "Usage" + span + prices.map(it -> ", cost in " + it.currency()).orElse("") + "\n\n"
                + new TextTable(headings, cells(rows, names)).text();
    }

    /** It has no row of totals, which a sum over the column would count again. */
    String csv() {
        List<String> names = new ArrayList<>(names());
        List<Map<String, Object>> rows = rows();
        prices.ifPresent(it -> {
            names.add("currency");
            rows.forEach(row -> row.put("currency", it.currency()));
        });
        return new TextTable(names, cells(rows, names)).csv();
    }

    Map<String, Object> fields() {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("since", report.since().toString());
        fields.put("until", report.until().toString());
        prices.ifPresent(it -> fields.put("currency", it.currency()));
        fields.put("rows", rows());
        fields.put("total", amounts(report.total()));
        return fields;
    }

    private List<String> names() {
        return List.copyOf(row(new UsageReport.Row(Instant.EPOCH, new Account("", "", "", false), Amounts.NONE))
                .keySet());
    }

    private List<Map<String, Object>> rows() {
        return report.rows().stream().map(this::row).toList();
    }

    private Map<String, Object> row(UsageReport.Row row) {
        Map<String, Object> fields = new LinkedHashMap<>();
        if (query.period() != Period.WHOLE) {
            fields.put("start", row.start().toString());
        }
        if (query.grouping() != Grouping.TOTAL) {
            fields.put("tenant", row.account().tenant());
        }
        if (query.grouping() == Grouping.USER || query.grouping() == Grouping.SANDBOX) {
            fields.put("user", row.account().user());
        }
        if (query.grouping() == Grouping.SANDBOX) {
            fields.put("kind", row.account().snapshot() ? "snapshot" : "sandbox");
            fields.put("name", row.account().name());
        }
        fields.putAll(amounts(row.amounts()));
        return fields;
    }

    private Map<String, Object> amounts(Amounts amounts) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("vcpu_seconds", amounts.vcpuSeconds());
        fields.put("memory_gib_seconds", amounts.memoryGibSeconds());
        fields.put("storage_gib_hours", amounts.storageGibHours());
        fields.put("egress_bytes", amounts.sentBytes());
        fields.put("received_bytes", amounts.receivedBytes());
        prices.ifPresent(it -> fields.put("cost", amounts.cost(it)));
        return fields;
    }

    private static List<List<Object>> cells(List<Map<String, Object>> rows, List<String> names) {
        return rows.stream()
                .map(row ->
                        names.stream().map(name -> row.getOrDefault(name, "")).toList())
                .toList();
    }
}
