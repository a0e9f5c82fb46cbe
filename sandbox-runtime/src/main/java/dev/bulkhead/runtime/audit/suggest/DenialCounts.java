package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.policy.Tenant;
import dev.bulkhead.runtime.audit.AuditCursor;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.EventType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The log's denials that concern one policy, counted by what was asked for. */
final class DenialCounts {
    private static final int MOST = 10_000;

    private final Map<Denial, Occurrences> own = new LinkedHashMap<>();
    private final Map<Denial, Occurrences> ofOtherProjects = new LinkedHashMap<>();
    private boolean projectHasSome;
    private long ofOtherPolicies;
    private long summed;
    private long beyondLimit;

    static DenialCounts read(AuditReader log, AuditFilter filter, TargetPolicy subject) throws IOException {
        DenialCounts denials = new DenialCounts();
        try (AuditCursor cursor = log.after(0, filter.onlyDenied())) {
            for (Optional<AuditRecord> next = cursor.next(); next.isPresent(); next = cursor.next()) {
                denials.add(next.get(), subject);
            }
        }
        return denials;
    }

    private void add(AuditRecord record, TargetPolicy subject) {
        if (!Denial.TYPES.contains(record.is(EventType.SUMMARY) ? record.text("of") : record.type())) {
            return;
        }
        boolean local = record.scope().tenant().equals(Tenant.LOCAL);
        boolean otherProject = local && !record.scope().user().equals(subject.localUser());
        if (!subject.bindsTenant().test(record.scope().tenant())) {
            ofOtherPolicies++;
        } else if (record.is(EventType.SUMMARY)) {
            summed += record.number("denied");
        } else {
            projectHasSome |= local && !otherProject;
            Map<Denial, Occurrences> counts = otherProject ? ofOtherProjects : own;
            Denial denial = Denial.of(record);
            if (counts.size() < MOST || counts.containsKey(denial)) {
                counts.merge(denial, new Occurrences(1, record.time()), Occurrences::and);
            } else {
                beyondLimit++;
            }
        }
    }

    /**
     * Local servers of many projects share a log, each under its own policy. Others' denials count only if this
     * project has none, as when its policy file is new.
     */
    Map<Denial, Occurrences> counted() {
        Map<Denial, Occurrences> all = new LinkedHashMap<>(own);
        if (!projectHasSome) {
            ofOtherProjects.forEach((denial, seen) -> all.merge(denial, seen, Occurrences::and));
        }
        return all;
    }

    List<String> notes() {
        long others =
                ofOtherProjects.values().stream().mapToLong(Occurrences::count).sum();
        List<String> notes = new ArrayList<>();
        note(
                notes,
                others,
                (projectHasSome ? "Left out" : "Counted") + ", from local runs with another --policy or --mount");
        note(notes, ofOtherPolicies, "Left out, from tenants with a policy of their own (see --tenant)");
        note(notes, summed, "Left out, since the log has only their sum (see audit show --type summary)");
        note(notes, beyondLimit, "Left out, beyond the first " + MOST + " different ones (see --since)");
        return notes;
    }

    static void note(List<String> notes, long count, String text) {
        if (count > 0) {
            notes.add(text + ": " + count + (count == 1 ? " denial." : " denials."));
        }
    }
}
