package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.host.LineFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One file of the log in blocks, each with the sandboxes that have records and denials in it. */
final class IndexedFile {
    private static final int BLOCK_BYTES = 128 << 10;
    private static final String SCOPE_START = ",\"tenant\":\"";

    /** A quote inside a value has a backslash before it, so none of these can stand in one. */
    private static final List<String> AFTER_SCOPE =
            List.of("\",\"tool\":\"", "\",\"vm\":\"", "\",\"call\":\"", "\",\"data\":{");

    /** Every denial has one of these, as does a record that concerns a second sandbox. */
    private static final List<String> WORTH_READING =
            List.of("\"allowed\":false", "denied\"", "limit_reached", "\"refused\"", "login.failed", "sandbox.copy");

    /** {@code all} and {@code denied} hold scopes that have only a tenant, a user and a sandbox. */
    record Block(Path file, long start, long end, long firstSeq, Set<AuditScope> all, Set<AuditScope> denied) {}

    private final Path path;
    private final List<Block> blocks = new ArrayList<>();
    private final Map<String, AuditScope> scopes = new HashMap<>();
    private @Nullable Object inode;

    IndexedFile(Path path) {
        this.path = path;
    }

    /** Oldest first. It reads only what has been added since the last time. */
    synchronized List<Block> blocks() throws IOException {
        BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
        if (!now.fileKey().equals(inode) || now.size() < end()) {
            blocks.clear();
            inode = now.fileKey();
        }
        if (now.size() > end()) {
            if (!blocks.isEmpty() && end() - blocks.get(blocks.size() - 1).start() < BLOCK_BYTES) {
                blocks.remove(blocks.size() - 1);
            }
            try (LineFile lines = new LineFile(path)) {
                for (Block next = read(lines, end()); next.end() > next.start(); next = read(lines, end())) {
                    blocks.add(next);
                }
            }
        }
        return List.copyOf(blocks);
    }

    private long end() {
        return blocks.isEmpty() ? 0 : blocks.get(blocks.size() - 1).end();
    }

    private Block read(LineFile lines, long start) throws IOException {
        Set<AuditScope> all = new HashSet<>();
        Set<AuditScope> denied = new HashSet<>();
        long firstSeq = 0;
        long end = start;
        for (LineFile.Line line; end - start < BLOCK_BYTES && (line = lines.from(end)) != null; end = line.end()) {
            String text = line.text();
            String scope = scopeText(text);
            AuditScope known = scopes.get(scope);
            if (known != null && firstSeq > 0 && !mayBeDenial(text)) {
                all.add(known);
                continue;
            }
            AuditRecord record = Optional.ofNullable(ChainedRecord.parse(text))
                    .flatMap(AuditRecord::of)
                    .orElse(null);
            if (record != null) {
                firstSeq = firstSeq == 0 ? record.seq() : firstSeq;
                AuditScope its = record.scope();
                AuditScope place = scopes.computeIfAbsent(
                        scope, unused -> AuditScope.of(its.tenant(), its.user()).inSandbox(its.sandbox()));
                all.add(place);
                if (record.is(EventType.SANDBOX_COPY)) {
                    all.add(place.inSandbox(record.text("to")));
                }
                if (record.denied()) {
                    denied.add(place);
                }
            }
        }
        return new Block(path, start, end, firstSeq, Set.copyOf(all), Set.copyOf(denied));
    }

    /** False for most lines that are no denial. */
    static boolean mayBeDenial(String line) {
        for (String mark : WORTH_READING) {
            if (line.contains(mark)) {
                return true;
            }
        }
        return false;
    }

    /** The tenant, user and sandbox as they are stored. Empty for a record of the server's own. */
    private static String scopeText(String line) {
        int start = line.indexOf(SCOPE_START);
        if (start < 0) {
            return "";
        }
        for (int at = line.indexOf("\",\"", start); at >= 0; at = line.indexOf("\",\"", at + 1)) {
            for (String next : AFTER_SCOPE) {
                if (line.startsWith(next, at)) {
                    return line.substring(start, at);
                }
            }
        }
        return "";
    }
}
