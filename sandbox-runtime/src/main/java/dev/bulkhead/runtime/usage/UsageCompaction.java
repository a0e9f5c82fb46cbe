package dev.bulkhead.runtime.usage;

import dev.bulkhead.runtime.host.LockFile;
import dev.bulkhead.runtime.host.PrivateFiles;
import dev.bulkhead.runtime.usage.UsageLines.Hours;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Replaces finished journals with sums by the hour. A kill at any point counts nothing twice and loses nothing. */
final class UsageCompaction {
    private static final int CELLS_IN_A_LINE = 1000;

    private final Map<Account, Map<Hours, Amounts>> cells = new LinkedHashMap<>();
    private long firstHour = Long.MAX_VALUE;
    private long endHour;

    private UsageCompaction() {}

    /** It has a lock of its own, so that writers need not wait for it. */
    static void foldFinished(Path folder) throws IOException {
        LockFile.holding(folder.resolve("fold.lock"), () -> {
            while (true) {
                UsageFiles files = UsageFiles.in(folder);
                for (Path journal : files.spent()) {
                    Files.deleteIfExists(journal);
                }
                if (files.journals().size() < 2) {
                    return files;
                }
                new UsageCompaction().foldOldest(files);
            }
        });
    }

    private void foldOldest(UsageFiles files) throws IOException {
        Path journal = files.journals().get(0);
        UsageMeter meter = new UsageMeter(this::add);
        files.carryOver(meter);
        long damaged = UsageLines.replay(journal, meter, kind -> true);
        ByteArrayOutputStream sums = new ByteArrayOutputStream();
        sums.writeBytes(UsageLines.header(new UsageLines.Header(Math.min(firstHour, endHour), endHour, damaged)));
        for (Map.Entry<Account, Map<Hours, Amounts>> account : cells.entrySet()) {
            List<Map.Entry<Hours, Amounts>> all = List.copyOf(account.getValue().entrySet());
            for (int i = 0; i < all.size(); i += CELLS_IN_A_LINE) {
                sums.writeBytes(
                        UsageLines.used(account.getKey(), all.subList(i, Math.min(all.size(), i + CELLS_IN_A_LINE))));
            }
        }
        for (Map.Entry<Account, UsageMeter.Level> level : meter.levels().entrySet()) {
            sums.writeBytes(UsageLines.stores(
                    level.getKey(), level.getValue().since(), level.getValue().bytes()));
        }
        PrivateFiles.replace(UsageFiles.sumsOf(journal), sums.toByteArray());
    }

    private void add(Account account, long first, long hours, Amounts each) {
        cells.computeIfAbsent(account, it -> new LinkedHashMap<>()).merge(new Hours(first, hours), each, Amounts::plus);
        firstHour = Math.min(firstHour, first);
        endHour = Math.max(endHour, first + hours);
    }
}
