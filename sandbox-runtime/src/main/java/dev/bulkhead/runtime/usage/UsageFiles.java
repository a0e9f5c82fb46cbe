package dev.bulkhead.runtime.usage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The store's files at one moment, oldest first. Writers append to the newest journal. Each older one is folded into a
 * file of sums with the same number, which ends with the stored sizes that the next one starts from.
 *
 * @param spent journals whose sums exist, which a kill kept from being removed
 */
record UsageFiles(List<Path> sums, List<Path> journals, List<Path> spent) {
    private static final String JOURNAL = ".journal.jsonl";
    private static final String SUMS = ".sums.jsonl";
    private static final Pattern NAME = Pattern.compile("[0-9]{8}-[-0-9]{10}\\.(journal|sums)\\.jsonl");
    private static final int DIGITS = 8;

    static Path folderIn(Path state) {
        return state.resolve("usage");
    }

    static UsageFiles in(Path folder) throws IOException {
        List<Path> all;
        try (Stream<Path> entries = Files.list(folder)) {
            all = entries.filter(file -> NAME.matcher(name(file)).matches())
                    .sorted()
                    .toList();
        } catch (NoSuchFileException e) {
            all = List.of();
        }
        List<Path> sums = all.stream().filter(file -> name(file).endsWith(SUMS)).toList();
        long folded = lastNumber(sums);
        List<Path> journals =
                all.stream().filter(file -> name(file).endsWith(JOURNAL)).toList();
        return new UsageFiles(
                sums,
                journals.stream().filter(file -> number(file) > folded).toList(),
                journals.stream().filter(file -> number(file) <= folded).toList());
    }

    /** Numbers give the order, and not dates, since a clock can be set back. */
    Path journalFor(Path folder, LocalDate day, long largest) throws IOException {
        if (!journals.isEmpty()) {
            Path newest = journals.get(journals.size() - 1);
            if (name(newest).endsWith(day + JOURNAL) && Files.size(newest) < largest) {
                return newest;
            }
        }
        String number = Long.toString(Math.max(lastNumber(sums), lastNumber(journals)) + 1);
        return folder.resolve("0".repeat(DIGITS - number.length()) + number + "-" + day + JOURNAL);
    }

    static Path sumsOf(Path journal) {
        return journal.resolveSibling(name(journal).replace(JOURNAL, SUMS));
    }

    /** Gives the meter the stored sizes from which the first journal starts. */
    void carryOver(UsageMeter meter) throws IOException {
        if (!sums.isEmpty()) {
            UsageLines.replay(sums.get(sums.size() - 1), meter, "stores"::equals);
        }
    }

    private static long lastNumber(List<Path> files) {
        return files.isEmpty() ? 0 : number(files.get(files.size() - 1));
    }

    private static long number(Path file) {
        return Long.parseLong(name(file).substring(0, DIGITS));
    }

    private static String name(Path file) {
        return file.getFileName().toString();
    }
}
