package dev.bulkhead.server.bench;

import java.util.ArrayList;
import java.util.List;

/** Repeated measurements of one thing. */
record Samples(List<Double> values) {
    interface Action {
        void run() throws Exception;
    }

    interface Measurement {
        double take() throws Exception;
    }

    static Samples of(double value) {
        return new Samples(List.of(value));
    }

    static Samples take(int runs, Measurement measurement) throws Exception {
        List<Double> values = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            values.add(measurement.take());
        }
        return new Samples(values);
    }

    /** Milliseconds of each run, after as many runs again that are not counted. */
    static Samples warm(int runs, Action action) throws Exception {
        take(runs, () -> millis(action));
        return take(runs, () -> millis(action));
    }

    static double millis(Action action) throws Exception {
        long start = System.nanoTime();
        action.run();
        return (System.nanoTime() - start) / 1e6;
    }

    double median() {
        return rank(0.5);
    }

    /** With under 100 runs, this is the largest. */
    double p99() {
        return rank(0.99);
    }

    private double rank(double share) {
        return values.stream().sorted().toList().get((int) Math.ceil(share * values.size()) - 1);
    }
}
