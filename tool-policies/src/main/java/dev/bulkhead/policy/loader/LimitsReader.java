package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.time.Duration;

/** Reads a {@code limits} map. */
final class LimitsReader {
    private static final AllowedKeys LIMITS =
            AllowedKeys.of("cpus", "memory", "disk", "files", "processes", "timeout", "background-timeout", "output");
    private static final long MIB = 1 << 20;
    private static final Duration LONGEST = Duration.ofDays(365);

    private LimitsReader() {}

    static Limits over(Limits below, YamlNode node) {
        Section own = node.section(LIMITS);
        return new Limits(
                own.find("cpus").map(it -> it.integer(1, 64)).orElse(below.cpus()),
                own.find("memory")
                        .map(it -> wholeMebibytes(size(it, "128MiB", "1TiB")))
                        .orElse(below.memory()),
                own.find("disk")
                        .map(it -> wholeMebibytes(size(it, "64MiB", "8TiB")))
                        .orElse(below.disk()),
                own.find("files").map(it -> it.integer(1, 100_000_000)).orElse(below.files()),
                own.find("processes").map(it -> it.integer(8, 1_000_000)).orElse(below.processes()),
                own.find("timeout").map(LimitsReader::duration).orElse(below.timeout()),
                own.find("background-timeout").map(LimitsReader::duration).orElse(below.backgroundTimeout()),
                own.find("output").map(it -> size(it, "1KiB", "16MiB")).orElse(below.output()));
    }

    static ByteSize size(YamlNode node, String least, String most) {
        ByteSize size = node.as(ByteSize::parse);
        if (size.compareTo(ByteSize.parse(least)) < 0 || size.compareTo(ByteSize.parse(most)) > 0) {
            throw node.error("must be from " + least + " to " + most + ", not " + node.text());
        }
        return size;
    }

    static Duration duration(YamlNode node) {
        Duration duration = node.as(Durations::parse);
        if (duration.compareTo(Duration.ofSeconds(1)) < 0 || duration.compareTo(LONGEST) > 0) {
            throw node.error("must be from 1s to 365d, not " + node.text());
        }
        return duration;
    }

    private static ByteSize wholeMebibytes(ByteSize size) {
        return ByteSize.ofBytes(size.bytes() / MIB * MIB);
    }
}
