package dev.bulkhead.server.bench;

import java.util.ArrayList;
import java.util.List;

/** Measurements, each beside its reference from the same run, since only a ratio means much on a shared machine. */
final class Figures {
    /** {@code most} is the highest ratio that meets the target, or NaN where there is none. */
    record Row(
            String what,
            double value,
            String unit,
            String reference,
            double referenceValue,
            double ratio,
            double most) {}

    interface Action {
        void run() throws Exception;
    }

    final List<Row> rows = new ArrayList<>();

    static double millis(Action action) throws Exception {
        long start = System.nanoTime();
        action.run();
        return (System.nanoTime() - start) / 1e6;
    }

    static double median(List<Double> samples) {
        return samples.stream().sorted().toList().get(samples.size() / 2);
    }

    static double medianMillis(int runs, Action action) throws Exception {
        List<Double> samples = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            samples.add(millis(action));
        }
        return median(samples);
    }

    void add(String what, double value, String unit, String reference, double referenceValue, double most) {
        Row row = new Row(what, value, unit, reference, referenceValue, value / referenceValue, most);
        rows.add(row);
        String verdict =
                Double.isNaN(most) ? "" : "  target %.2f: %s".formatted(most, row.ratio() <= most ? "met" : "MISSED");
        System.out.printf(
                "%-38s %8.1f %-3s  %-28s %8.1f %-3s  ratio %.3f%s%n",
                what, value, unit, reference, referenceValue, unit, row.ratio(), verdict);
    }

    boolean allMet() {
        return rows.stream().noneMatch(row -> row.ratio() > row.most());
    }
}
