package dev.bulkhead.policy.egress;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Where a secret comes from and where it may go. The value is never part of a policy.
 *
 * @param name also the guest's environment variable
 * @param headers the request headers in which the placeholder is replaced
 * @param query the query parameters in which it is replaced; {@code *} stands for all
 */
public record Secret(
        String name,
        Source source,
        Injection inject,
        List<HostPattern> hosts,
        List<String> headers,
        List<String> query) {
    /** Where the value is read. */
    public sealed interface Source {}

    public record FromEnv(String variable) implements Source {}

    public record FromFile(Path file) implements Source {}

    /** A command that runs in {@code folder}, and runs again once its lifetime has passed. */
    public record FromCommand(List<String> command, Path folder, Optional<Duration> lifetime) implements Source {}

    /** What the guest is given. */
    public enum Injection {
        PLACEHOLDER,
        ENV,
        FILE;

        public String id() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Whether the host puts the value into requests to this endpoint. */
    public boolean boundTo(Endpoint endpoint) {
        return inject == Injection.PLACEHOLDER && hosts.stream().anyMatch(host -> host.matches(endpoint));
    }

    /** Whether it is for the endpoint's host, but on other ports alone. */
    public boolean missesPortOf(Endpoint endpoint) {
        return !boundTo(endpoint) && hosts.stream().anyMatch(host -> host.matchesHost(endpoint.host()));
    }

    public boolean goesInHeader(String header) {
        return headers.stream().anyMatch(header::equalsIgnoreCase);
    }

    public boolean goesInQuery(String parameter) {
        return query.contains("*") || query.contains(parameter);
    }
}
