package dev.bulkhead.runtime.usage;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.LineFile;
import dev.bulkhead.runtime.host.LockFile;
import dev.bulkhead.runtime.host.PrivateFiles;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;

/** The writing end of a state folder's usage records. Making one touches no file. */
public final class UsageLog {
    private static final long LARGEST_JOURNAL = 8 << 20;

    private final Path folder;
    private final Clock clock;

    public UsageLog(Path state) {
        this(state, Clock.systemUTC());
    }

    UsageLog(Path state, Clock clock) {
        folder = UsageFiles.folderIn(state);
        this.clock = clock;
    }

    /** Adds what one VM was given, and what it sent and received, in a span of about a minute at most. */
    public void ran(
            Account account, Instant from, Instant to, int cpus, long memoryBytes, long sentBytes, long receivedBytes)
            throws IOException {
        append(UsageLines.ran(
                account, from.toEpochMilli(), to.toEpochMilli(), cpus, memoryBytes, sentBytes, receivedBytes));
    }

    /** Sets how much disk the account takes from now until the next such call. It is 0 once the account is gone. */
    public void stores(Account account, Instant since, long bytes) throws IOException {
        append(UsageLines.stores(account, since.toEpochMilli(), bytes));
    }

    private void append(byte[] line) throws IOException {
        boolean finishedOne = LockFile.holding(folder.resolve("usage.lock"), () -> {
            UsageFiles files = UsageFiles.in(folder);
            Path journal =
                    files.journalFor(folder, LocalDate.ofInstant(clock.instant(), ZoneOffset.UTC), LARGEST_JOURNAL);
            boolean begun = files.journals().contains(journal);
            if (begun && endsTorn(journal)) {
                PrivateFiles.append(journal, new byte[] {'\n'});
            }
            PrivateFiles.append(journal, line);
            return !begun && !files.journals().isEmpty();
        });
        if (finishedOne) {
            try {
                UsageCompaction.foldFinished(folder);
            } catch (IOException | Fault e) {
                // The line is written, and a caller that tried again would count it twice.
                System.getLogger(UsageLog.class.getName())
                        .log(Level.WARNING, "The usage journal could not be summed up: " + e.getMessage());
            }
        }
    }

    private static boolean endsTorn(Path journal) throws IOException {
        try (LineFile lines = new LineFile(journal)) {
            long size = lines.size();
            return size > 0 && !lines.text(size - 1, size).equals("\n");
        }
    }
}
