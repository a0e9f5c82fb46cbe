package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.host.LineFile;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Pages through a whole log from its end. It keeps an index in memory, of about 100 bytes for each 128 KiB, and so reads
 * only the blocks that can match.
 */
public final class AuditSearch {
    /** A page is handed over after this long, however little has been found. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    /** How many blocks to either side of a denial are searched for the start and the end of its call. */
    private static final int NEARBY_BLOCKS = 2;

    private static final Set<String> OF_A_CALL =
            Set.of(EventType.CALL_START.id(), EventType.CALL_END.id(), EventType.JOB_END.id());

    /**
     * Some of the matches.
     *
     * @param records oldest first
     * @param before where the next page begins. Empty if the log has been searched to its beginning
     */
    public record Page(List<AuditRecord> records, OptionalLong before) {}

    private final LogFolder folder;
    private final Map<Path, IndexedFile> index = new ConcurrentHashMap<>();

    public AuditSearch(Path state) {
        folder = LogFolder.in(state);
    }

    /** The newest matches whose numbers are below {@code seq}. Denials come with their calls' starts and ends, if those are near. */
    public Page before(long seq, int count, AuditFilter filter) throws IOException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        NavigableMap<Long, AuditRecord> found = new TreeMap<>();
        Set<IndexedFile.Block> nearby = new HashSet<>();
        for (Path file : newestFirst()) {
            List<IndexedFile.Block> blocks = LogFolder.firstSeq(file) < seq ? blocksOf(file) : List.of();
            for (int i = blocks.size() - 1; i >= 0; i--) {
                IndexedFile.Block block = blocks.get(i);
                if (block.firstSeq() == 0 || block.firstSeq() >= seq) {
                    continue;
                }
                if ((filter.deniedOnly() ? block.denied() : block.all())
                        .stream().anyMatch(filter::concerns)) {
                    read(block, filter).stream()
                            .filter(record -> record.seq() < seq)
                            .forEach(record -> found.put(record.seq(), record));
                    nearby.addAll(blocks.subList(
                            Math.max(0, i - NEARBY_BLOCKS), Math.min(blocks.size(), i + NEARBY_BLOCKS + 1)));
                }
                if (found.size() >= count) {
                    while (found.size() > count) {
                        found.pollFirstEntry();
                    }
                    return page(found, OptionalLong.of(found.firstKey()), filter, nearby);
                }
                if (System.nanoTime() - deadline > 0) {
                    return page(found, OptionalLong.of(block.firstSeq()), filter, nearby);
                }
            }
        }
        return page(found, OptionalLong.empty(), filter, nearby);
    }

    private static Page page(
            NavigableMap<Long, AuditRecord> found,
            OptionalLong before,
            AuditFilter filter,
            Set<IndexedFile.Block> nearby)
            throws IOException {
        if (filter.deniedOnly()) {
            Set<String> calls =
                    found.values().stream().map(record -> record.scope().call()).collect(Collectors.toSet());
            AuditFilter ends = AuditFilter.ALL.within(filter.scope()).ofTypes(OF_A_CALL);
            for (IndexedFile.Block block : nearby) {
                for (AuditRecord record : read(block, line -> calls.contains(callIn(line)), ends)) {
                    if (OF_A_CALL.contains(record.type())) {
                        found.put(record.seq(), record);
                    }
                }
            }
        }
        return new Page(List.copyOf(found.values()), before);
    }

    private static String callIn(String line) {
        String field = "\"call\":\"";
        int start = line.indexOf(field) + field.length();
        return start < field.length() ? "" : line.substring(start, Math.max(start, line.indexOf('"', start)));
    }

    /** The sandboxes that the log has records of, with the most recently seen first. */
    public List<AuditScope> sandboxes(AuditFilter filter, int count) throws IOException {
        Set<AuditScope> found = new LinkedHashSet<>();
        for (Path file : newestFirst()) {
            List<IndexedFile.Block> blocks = found.size() < count ? blocksOf(file) : List.of();
            for (int i = blocks.size() - 1; i >= 0; i--) {
                blocks.get(i).all().stream()
                        .filter(scope -> !scope.sandbox().isEmpty() && filter.concerns(scope))
                        .forEach(found::add);
            }
        }
        return found.stream().limit(count).toList();
    }

    private List<Path> newestFirst() throws IOException {
        List<Path> files = new ArrayList<>(folder.files());
        index.keySet().retainAll(Set.copyOf(files));
        Collections.reverse(files);
        return files;
    }

    private List<IndexedFile.Block> blocksOf(Path file) throws IOException {
        try {
            return index.computeIfAbsent(file, IndexedFile::new).blocks();
        } catch (NoSuchFileException e) {
            // Retention has just taken it.
            return List.of();
        }
    }

    private static List<AuditRecord> read(IndexedFile.Block block, AuditFilter filter) throws IOException {
        return read(block, line -> !filter.deniedOnly() || IndexedFile.mayBeDenial(line), filter);
    }

    private static List<AuditRecord> read(IndexedFile.Block block, Predicate<String> worthParsing, AuditFilter filter)
            throws IOException {
        Function<String, Optional<AuditRecord>> sieve = filter.sieve();
        List<AuditRecord> records = new ArrayList<>();
        try (LineFile lines = new LineFile(block.file())) {
            for (LineFile.Line line = lines.from(block.start());
                    line != null && line.start() < block.end();
                    line = lines.from(line.end())) {
                if (worthParsing.test(line.text())) {
                    sieve.apply(line.text()).ifPresent(records::add);
                }
            }
        } catch (NoSuchFileException e) {
            // As in blocksOf.
        }
        return records;
    }
}
