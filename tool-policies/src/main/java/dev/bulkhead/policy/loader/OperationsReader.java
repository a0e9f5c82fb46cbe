package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.policy.Operations;
import dev.bulkhead.policy.Prices;
import dev.bulkhead.policy.Quotas;
import dev.bulkhead.policy.Tenant;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.HostPaths;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** Reads {@code tenants}, {@code quotas}, {@code audit} and {@code prices}. */
final class OperationsReader {
    private static final AllowedKeys TENANT = AllowedKeys.of("policy", "quotas");
    private static final AllowedKeys QUOTAS = AllowedKeys.of("sandboxes", "memory", "disk", "calls-per-minute");
    private static final AllowedKeys AUDIT = AllowedKeys.of("enabled", "include", "rotate-at", "retention");
    private static final AllowedKeys PRICES =
            AllowedKeys.of("currency", "vcpu-hour", "memory-gib-hour", "storage-gib-month", "egress-gib");
    private static final int MOST = 1_000_000;
    private static final int MOST_TENANTS = 1000;

    private OperationsReader() {}

    static Operations read(Section top, Path folder) {
        Quotas quotas = quotas(top.get("quotas"), Quotas.NONE);
        Map<String, Tenant> tenants = new LinkedHashMap<>();
        if (top.get("tenants").entries().size() > MOST_TENANTS) {
            throw top.get("tenants").error("has more than " + MOST_TENANTS + " entries, which is the limit");
        }
        top.get("tenants").entries().forEach((name, node) -> {
            Section entry = node.section(TENANT);
            tenants.put(
                    node.checked(() -> Tenant.checkName(name)),
                    new Tenant(
                            entry.find("policy").map(it -> it.as(text -> reference(text, folder))),
                            quotas(entry.get("quotas"), quotas)));
        });
        return new Operations(
                Collections.unmodifiableMap(tenants),
                quotas,
                audit(top.get("audit")),
                top.find("prices").map(OperationsReader::prices));
    }

    private static String reference(String text, Path folder) {
        return PolicyLoader.shippedNames().contains(text)
                ? text
                : HostPaths.resolve(text, folder).toString();
    }

    private static Quotas quotas(YamlNode node, Quotas below) {
        Section section = node.section(QUOTAS);
        return new Quotas(
                section.find("sandboxes")
                        .map(it -> OptionalInt.of(it.integer(0, MOST)))
                        .orElse(below.sandboxes()),
                section.find("memory").map(it -> it.as(ByteSize::parse)).or(below::memory),
                section.find("disk").map(it -> it.as(ByteSize::parse)).or(below::disk),
                section.find("calls-per-minute")
                        .map(it -> OptionalInt.of(it.integer(0, MOST)))
                        .orElse(below.callsPerMinute()));
    }

    private static AuditSettings audit(YamlNode node) {
        Section section = node.section(AUDIT);
        return new AuditSettings(
                section.flag("enabled", true),
                Set.copyOf(section.list("include", it -> it.choice(AuditSettings.Content.class))),
                section.find("rotate-at").map(OperationsReader::fileSize).orElse(ByteSize.ofBytes(64 << 20)),
                section.find("retention").isEmpty()
                        ? Optional.of(Duration.ofDays(400))
                        : section.find("retention")
                                .filter(it -> !it.text().equals("none"))
                                .map(LifecycleReader::duration));
    }

    private static ByteSize fileSize(YamlNode node) {
        ByteSize size = node.as(ByteSize::parse);
        if (size.bytes() < 4 << 10 || size.bytes() > 1 << 30) {
            throw node.error("must be between 4KiB and 1GiB");
        }
        return size;
    }

    private static Prices prices(YamlNode node) {
        Section section = node.section(PRICES);
        YamlNode currency = section.require("currency");
        if (!currency.text().matches("[A-Z]{3}")) {
            throw currency.error("must be three capital letters, as in USD");
        }
        return new Prices(
                currency.text(),
                price(section, "vcpu-hour"),
                price(section, "memory-gib-hour"),
                price(section, "storage-gib-month"),
                price(section, "egress-gib"));
    }

    private static BigDecimal price(Section section, String key) {
        return section.find(key)
                .map(node -> {
                    if (!node.text().matches("[0-9]{1,9}(\\.[0-9]{1,12})?")) {
                        throw node.error(
                                "must be a number with no sign and no unit, as in 0.05, not '" + node.text() + "'");
                    }
                    return new BigDecimal(node.text());
                })
                .orElse(BigDecimal.ZERO);
    }
}
