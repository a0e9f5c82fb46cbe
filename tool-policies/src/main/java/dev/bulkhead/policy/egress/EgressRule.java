package dev.bulkhead.policy.egress;

import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** One entry of an allow or deny list. No methods means all of them, and so does no paths. */
public record EgressRule(HostPattern host, List<String> methods, List<PathPattern> paths) {
    public EgressRule {
        methods = List.copyOf(methods);
        paths = List.copyOf(paths);
    }

    /** Whether it is about single HTTP requests and not whole connections. */
    public boolean perRequest() {
        return !methods.isEmpty() || !paths.isEmpty();
    }

    boolean allows(String method, Optional<RequestPath> path) {
        return (methods.isEmpty() || methods.contains(method))
                && (paths.isEmpty() || (path.isPresent() && paths.stream().anyMatch(p -> p.surelyMatches(path.get()))));
    }

    boolean denies(String method, Optional<RequestPath> path) {
        return (methods.isEmpty() || methods.contains(method.toUpperCase(Locale.ROOT)))
                && (paths.isEmpty() || path.isEmpty() || paths.stream().anyMatch(p -> p.mayMatch(path.get())));
    }

    /** As a policy would write it. */
    @Override
    public String toString() {
        if (!perRequest()) {
            return host.toString();
        }
        return "{host: " + host + (methods.isEmpty() ? "" : ", methods: " + methods)
                + (paths.isEmpty() ? "" : ", paths: " + paths) + "}";
    }
}
