package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.host.StdioSandboxNames;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Which records are wanted. Start from {@link #ALL}.
 *
 * @param scope each part that is not empty must be equal. So a tenant's filter never passes the server's own records.
 *     The sandbox {@code default} is also that of every stdio server
 * @param types whole ids or first parts, as in {@code net.connect} or {@code net}. A summary also counts as its type
 * @param until the first instant that is left out
 */
public record AuditFilter(AuditScope scope, Set<String> types, Instant since, Instant until, boolean deniedOnly) {
    public static final AuditFilter ALL = new AuditFilter(AuditScope.SERVER, Set.of(), Instant.MIN, Instant.MAX, false);

    private static final Pattern STORED_AS_IT_IS = Pattern.compile("[ !#-\\[\\]-~]+");

    public AuditFilter {
        types = Set.copyOf(types);
    }

    /** As in {@code within(Scope.of(tenant, "").inSandbox(name))}. */
    public AuditFilter within(AuditScope parts) {
        return new AuditFilter(parts, types, since, until, deniedOnly);
    }

    public AuditFilter ofTypes(Collection<String> ids) {
        return new AuditFilter(scope, Set.copyOf(ids), since, until, deniedOnly);
    }

    public AuditFilter between(Instant start, Instant end) {
        return new AuditFilter(scope, types, start, end, deniedOnly);
    }

    public AuditFilter onlyDenied() {
        return new AuditFilter(scope, types, since, until, true);
    }

    public boolean matches(AuditRecord record) {
        AuditScope its = record.scope();
        return fits(scope.tenant(), its.tenant())
                && fits(scope.user(), its.user())
                && (scope.sandbox().isEmpty()
                        || StdioSandboxNames.means(scope.sandbox(), its.sandbox())
                        || (record.is(EventType.SANDBOX_COPY)
                                && StdioSandboxNames.means(scope.sandbox(), record.text("to"))))
                && fits(scope.tool(), its.tool())
                && fits(scope.vm(), its.vm())
                && (fits(scope.call(), its.call()) || record.texts("calls").contains(scope.call()))
                && (wants(record.type()) || (record.is(EventType.SUMMARY) && wants(record.text("of"))))
                && !record.time().isBefore(since)
                && record.time().isBefore(until)
                && (!deniedOnly || record.denied());
    }

    /** Whether records of that tenant, user and sandbox can match. */
    boolean concerns(AuditScope place) {
        return fits(scope.tenant(), place.tenant())
                && fits(scope.user(), place.user())
                && (scope.sandbox().isEmpty() || StdioSandboxNames.means(scope.sandbox(), place.sandbox()));
    }

    /** Reads a line if it matches. Most that do not are told by a search of the text, which is far quicker. */
    Function<String, Optional<AuditRecord>> sieve() {
        String sandbox = scope.sandbox().equals(StdioSandboxNames.DEFAULT) ? "" : scope.sandbox();
        List<String> needed = Stream.of(scope.call(), scope.vm(), sandbox, scope.user(), scope.tenant(), scope.tool())
                .filter(STORED_AS_IT_IS.asMatchPredicate())
                .map(part -> '"' + part + '"')
                .toList();
        return line -> needed.stream().allMatch(line::contains)
                ? Optional.ofNullable(ChainedRecord.parse(line))
                        .filter(link -> wants(link.type()) || link.type().equals(EventType.SUMMARY.id()))
                        .flatMap(AuditRecord::of)
                        .filter(this::matches)
                : Optional.empty();
    }

    /** Whether a file's first and last times leave room for a match. */
    boolean mayMatchIn(FileEnds ends) {
        Instant first = ends.firstTime().orElse(Instant.MIN);
        Instant last = ends.lastTime().orElse(Instant.MAX);
        return last.isBefore(first) || (!last.isBefore(since) && first.isBefore(until));
    }

    private boolean wants(String type) {
        int dot = type.indexOf('.');
        return types.isEmpty() || types.contains(type) || (dot > 0 && types.contains(type.substring(0, dot)));
    }

    private static boolean fits(String wanted, String part) {
        return wanted.isEmpty() || wanted.equals(part);
    }
}
