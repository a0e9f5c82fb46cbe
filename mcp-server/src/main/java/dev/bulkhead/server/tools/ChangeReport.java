package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.OrderedMaps;
import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.review.Change;
import dev.bulkhead.runtime.review.ChangeSet;
import dev.bulkhead.runtime.review.FileDiff;
import dev.bulkhead.runtime.review.FileVersion;
import dev.bulkhead.runtime.review.Review;
import dev.bulkhead.runtime.review.Reviews;
import dev.bulkhead.runtime.tree.TreeSize;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** A sandbox's changes in words and as fields, for the model, for the person who is asked, and for an operator. */
public final class ChangeReport {
    private static final int MAX_LISTED = 500;
    private static final int MAX_REMARKS = 20;

    /** One for each change, up to a limit. */
    public final List<String> lines = new ArrayList<>();

    /** What is not among the changes, and why. */
    public final List<String> remarks = new ArrayList<>();

    private final List<Map<String, Object>> listed = new ArrayList<>();
    private final List<Map<String, Object>> ignored = new ArrayList<>();
    private final StringBuilder diff = new StringBuilder();
    private final String id;
    private int count;
    private int conflicts;
    private int leftOut;

    /** Gathers at most {@code diffLength} characters of diff. A file's part is taken whole or not at all */
    public ChangeReport(Reviews reviews, int diffLength) throws IOException {
        id = reviews.id();
        for (Review review : reviews.selected()) {
            for (FileDiff file : review.diffs()) {
                count++;
                conflicts += file.conflict() ? 1 : 0;
                if (count <= MAX_LISTED) {
                    add(review, file, diffLength);
                } else {
                    leftOut++;
                }
            }
            addRemarks(review);
        }
        if (count > MAX_LISTED) {
            lines.add("and " + (count - MAX_LISTED) + " more");
        }
    }

    private void add(Review review, FileDiff file, int diffLength) throws IOException {
        ByteArrayOutputStream part = new ByteArrayOutputStream();
        boolean binary = review.writePatch(file, false, part);
        if (diff.length() + part.size() <= diffLength) {
            diff.append(part.toString(UTF_8));
        } else {
            leftOut++;
        }
        String kind = file.kind().name().toLowerCase(Locale.ROOT);
        String path = review.at + "/" + Change.text(file.to());
        Map<String, Object> fields = new LinkedHashMap<>(Map.of("path", path));
        fields.put("change", kind);
        List<String> details = new ArrayList<>();
        if (file.kind() == FileDiff.Kind.RENAMED) {
            fields.put("from", review.at + "/" + Change.text(file.from()));
            details.add("from " + shown(review.at + "/" + Change.text(file.from())));
        }
        FileVersion last = file.after().or(file::before).orElseThrow();
        if (last.isLink()) {
            fields.put("link", true);
            details.add("a link");
        } else if (file.after().isPresent()
                && last.mode() != file.before().map(FileVersion::mode).orElse(0100644)) {
            fields.put("mode", String.format("%03o", last.mode() & 0777));
            details.add("mode " + fields.get("mode"));
        }
        if (binary) {
            fields.put("binary", true);
            details.add("binary, " + last.size() + " bytes");
        }
        if (file.conflict()) {
            fields.put("conflict", true);
            details.add("CONFLICT: it has changed on the host too");
        }
        listed.add(fields);
        lines.add(kind + " " + shown(path) + (details.isEmpty() ? "" : " (" + String.join("; ", details) + ")"));
    }

    private void addRemarks(Review review) throws IOException {
        ChangeSet set = review.changes();
        if (!set.ignored().isEmpty()) {
            TreeSize all = set.ignored().values().stream().reduce(TreeSize.NONE, TreeSize::plus);
            List<String> largest = set.ignored().entrySet().stream()
                    .sorted(Map.Entry.comparingByValue(
                            Comparator.comparingLong(TreeSize::files).reversed()))
                    .limit(MAX_REMARKS)
                    .map(Map.Entry::getKey)
                    .toList();
            ignored.add(Map.of(
                    "mount", review.at.toString(), "paths", largest, "files", all.files(), "bytes", all.bytes()));
            remarks.add("What git ignores stays in the sandbox unless it is named: " + all.files()
                    + " files and folders with "
                    + all.bytes() + " bytes, in "
                    + largest.stream().map(ChangeReport::shown).collect(Collectors.joining(", "))
                    + (largest.size() < set.ignored().size() ? " and more." : "."));
        }
        set.gitFolders().stream()
                .limit(MAX_REMARKS)
                .forEach(folder -> remarks.add(shown(review.at + "/" + folder)
                        + " is never applied, so the sandbox's commits and branches stay in it."
                        + " What they changed in the files is listed."));
        set.withheld().stream()
                .limit(MAX_REMARKS)
                .forEach(sentence -> remarks.add("Left out: " + sentence.replace('\n', ' ')));
        if (review.isInterrupted()) {
            remarks.add("An apply in " + review.at
                    + " was cut short. `bulkhead sandbox apply` finishes it, or with --undo undoes it.");
        }
    }

    /** A name can hold a line break, and so pose as another line. */
    public static String shown(String path) {
        return path.matches("[\\p{L}\\p{N}_./+@=,-]+") ? path : Printable.quoted(path);
    }

    public String headline() {
        if (count == 0) {
            return "No changes.";
        }
        return counted(count) + (conflicts == 0 ? "" : ", " + conflicts + " in conflict") + ", not yet on the host:";
    }

    public static String counted(int changes) {
        return changes + (changes == 1 ? " change" : " changes");
    }

    String diff() {
        return diff.toString();
    }

    boolean listsAll() {
        return count <= MAX_LISTED;
    }

    /** How many files' parts are not in {@link #diff}. */
    int leftOut() {
        return leftOut;
    }

    public Map<String, Object> fields() {
        return OrderedMaps.of("id", id, "count", count, "conflicts", conflicts, "changes", listed, "ignored", ignored);
    }
}
