package dev.bulkhead.runtime.usage;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/**
 * What was used from {@code since} to {@code until}, which are the query's after rounding. Reading takes no lock.
 *
 * @param rows by time, then by tenant, user and name. A period in which nothing was used has none
 * @param damagedLines lines of the store that could not be read, as a kill in mid-write leaves one
 */
public record UsageReport(Instant since, Instant until, List<Row> rows, long damagedLines) {
    /**
     * What one group used in one period.
     *
     * @param start of its period, or the report's {@code since}
     * @param account with the parts that the grouping leaves out empty
     */
    public record Row(Instant start, Account account, Amounts amounts) {}

    public static UsageReport read(Path state, UsageQuery query) throws IOException {
        return read(state, query, Instant.now());
    }

    static UsageReport read(Path state, UsageQuery query, Instant now) throws IOException {
        Path folder = UsageFiles.folderIn(state);
        while (true) {
            UsageFiles files = UsageFiles.in(folder);
            try {
                UsageReport report = new UsageTotals(query, now).read(files);
                // A listing can miss both a journal and the sums that replace it meanwhile.
                if (UsageFiles.in(folder).sums().equals(files.sums())) {
                    return report;
                }
            } catch (NoSuchFileException e) {
                if (UsageFiles.in(folder).equals(files)) {
                    throw e;
                }
            }
        }
    }

    public Amounts total() {
        return rows.stream().map(Row::amounts).reduce(Amounts.NONE, Amounts::plus);
    }
}
