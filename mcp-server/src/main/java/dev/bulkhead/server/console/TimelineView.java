package dev.bulkhead.server.console;

import dev.bulkhead.runtime.audit.AuditCursor;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditSearch;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.gate.Gate;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The whole audit log, filtered and in pages, and what has been added to it. */
public final class TimelineView {
    private static final int EVENTS_IN_A_PAGE = 1000;
    private static final int DENIALS_IN_A_PAGE = 200;
    private static final int MOST_SANDBOXES = 500;

    /** {@code user} and {@code sandbox} narrow it, unless they are empty. */
    public record Query(Identity reader, String user, String sandbox, boolean deniedOnly) {
        AuditFilter everything() {
            return EventView.filterFor(reader, user, sandbox);
        }

        AuditFilter filter() {
            return deniedOnly ? everything().onlyDenied() : everything();
        }
    }

    private final Sandboxes sandboxes;
    private final Gate gate;
    private final AuditReader log;
    private final AuditSearch search;
    private final PageCursors cursors = new PageCursors();

    public TimelineView(Sandboxes sandboxes, Gate gate) {
        this.sandboxes = sandboxes;
        this.gate = gate;
        log = new AuditReader(sandboxes.locations().state());
        search = new AuditSearch(sandboxes.locations().state());
    }

    /** The page that ends at {@code cursor}, or the newest if that is empty. */
    public Map<String, Object> before(Query query, String cursor) throws IOException {
        Map<String, Object> answer = state(query.reader());
        long end = cursor.isEmpty() ? log.newestSeq() + 1 : cursors.open(cursor);
        AuditSearch.Page page =
                search.before(end, query.deniedOnly() ? DENIALS_IN_A_PAGE : EVENTS_IN_A_PAGE, query.filter());
        page.before().ifPresent(seq -> answer.put("before", cursors.seal(seq)));
        answer.put("after", cursors.seal(end - 1));
        answer.put("events", page.records().stream().map(EventView::form).toList());
        return answer;
    }

    /** {@code behind} says that there is more. Some events may be given a second time, under the same {@code id}. */
    public Map<String, Object> after(Query query, String cursor) throws IOException {
        Map<String, Object> answer = state(query.reader());
        long seq = cursors.open(cursor);
        long newest = log.newestSeq();
        List<AuditRecord> records = new ArrayList<>();
        try (AuditCursor reader = log.after(seq, query.everything())) {
            while (records.size() < EVENTS_IN_A_PAGE) {
                Optional<AuditRecord> next = reader.next();
                if (next.isEmpty()) {
                    break;
                }
                records.add(next.get());
                seq = next.get().seq();
            }
        }
        boolean behind = records.size() == EVENTS_IN_A_PAGE;
        if (query.deniedOnly()) {
            int denials = (int) records.stream().filter(AuditRecord::denied).count();
            // The page needs these to tell how a call that it shows has ended.
            records.removeIf(
                    record -> !record.denied() && !record.is(EventType.CALL_END) && !record.is(EventType.JOB_END));
            if (denials > 0) {
                records.addAll(
                        0, search.before(seq + 1, denials, query.filter()).records());
            }
        }
        answer.put("behind", behind);
        answer.put("after", cursors.seal(behind ? seq : Math.max(seq, newest)));
        answer.put("events", records.stream().map(EventView::form).toList());
        return answer;
    }

    /** Taken before the log is read: a call that is not running by now has its end in the log, or will never have one. */
    private Map<String, Object> state(Identity reader) {
        return new HashMap<>(Map.of(
                "running", gate.running(owner -> reader.sees(owner.tenant(), owner.user())),
                "audit", sandboxes.policy().operations().audit().enabled()));
    }

    /** Those that the log tells of, deleted ones too. This reads a log that is not indexed yet. */
    public List<Map<String, String>> sandboxes(Identity reader) throws IOException {
        return search.sandboxes(EventView.filterFor(reader, "", ""), MOST_SANDBOXES).stream()
                .map(scope -> Map.of("user", scope.user(), "sandbox", scope.sandbox()))
                .toList();
    }
}
