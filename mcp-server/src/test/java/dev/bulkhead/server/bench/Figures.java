package dev.bulkhead.server.bench;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Measurements, each beside its reference from the same run, since only a ratio means much on a shared machine. */
final class Figures {
    static final double NO_TARGET = Double.NaN;

    private final List<Map<String, Object>> rows = new ArrayList<>();
    private final PrintStream lines;

    Figures(PrintStream lines) {
        this.lines = lines;
    }

    /** {@code most} is the highest ratio of the medians that meets the target. */
    void add(String what, String unit, Samples ours, String reference, Samples theirs, double most) {
        double ratio = ours.median() / theirs.median();
        Map<String, Object> row = new LinkedHashMap<>();
        row.put("what", what);
        row.put("unit", unit);
        row.put("runs", ours.values().size());
        row.put("median", ours.median());
        row.put("p99", ours.p99());
        row.put("reference", reference);
        row.put("reference_median", theirs.median());
        row.put("reference_p99", theirs.p99());
        row.put("ratio", ratio);
        String verdict = "";
        if (!Double.isNaN(most)) {
            row.put("target", most);
            row.put("met", ratio <= most);
            verdict = "  target %s: %s".formatted(most, ratio <= most ? "met" : "MISSED");
        }
        rows.add(row);
        lines.printf(
                "%-48s %8.1f %-3s p99 %8.1f  |  %-34s %8.1f  |  ratio %6.3f%s%n",
                what, ours.median(), unit, ours.p99(), reference, theirs.median(), ratio, verdict);
    }

    /** For a target that is an amount, and no ratio. */
    void addBounded(String what, String unit, Samples ours, double most) {
        add(what, unit, ours, "the bound", Samples.of(most), 1);
    }

    /** Gives the last row a further reference, which has no target. */
    void addGvisor(Samples samples) {
        rows.get(rows.size() - 1).put("gvisor_median", samples.median());
        lines.printf("%-76s|  %-34s %8.1f  |%n", "", "gVisor", samples.median());
    }

    /** A target that could not be checked counts as missed. */
    void addUnmeasured(String what, String cause) {
        rows.add(Map.of("what", what, "met", false, "unmeasured", cause));
        lines.printf("%-48s NOT MEASURED: %s%n", what, cause);
    }

    List<Map<String, Object>> rows() {
        return rows;
    }

    boolean allMet() {
        return rows.stream().noneMatch(row -> Boolean.FALSE.equals(row.get("met")));
    }
}
