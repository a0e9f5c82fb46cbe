package dev.bulkhead.policy.egress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NetworkLimitTest {
    private static List<HostPattern> patterns(String... texts) {
        return Stream.of(texts).map(HostPattern::parseAllPorts).toList();
    }

    private static boolean denies(NetworkLimit limit, String host, String resolved) {
        return limit.denial(Host.parse(host), Host.parse(resolved)).isPresent();
    }

    @Test
    void aClosedLimitLeavesOnlyItsExceptions() {
        NetworkLimit limit = new NetworkLimit(true, List.of(), patterns("*.example.org", "192.0.2.0/24"));
        assertThat(denies(limit, "api.example.org", "198.51.100.1")).isFalse();
        assertThat(denies(limit, "192.0.2.7", "192.0.2.7")).isFalse();
        assertThat(denies(limit, "example.org", "example.org")).isTrue();
        assertThat(denies(limit, "2001:db8::1", "2001:db8::1")).isTrue();
    }

    @Test
    void aDeniedBlockCoversTheNamesAndTheOtherSpellingsThatLeadToIt() {
        NetworkLimit limit = new NetworkLimit(false, patterns("192.0.2.0/24"), patterns("kept.example.org"));
        assertThat(denies(limit, "example.org", "192.0.2.7")).isTrue();
        assertThat(denies(limit, "example.org", "64:ff9b::192.0.2.7")).isTrue();
        assertThat(denies(limit, "example.org", "198.51.100.1")).isFalse();
        assertThat(denies(limit, "kept.example.org", "192.0.2.7")).isFalse();
        assertThat(denies(NetworkLimit.NONE, "example.org", "192.0.2.7")).isFalse();
    }
}
