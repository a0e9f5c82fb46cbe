package dev.bulkhead.server.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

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

    /** Milliseconds of each action. They take turns, so that the host's drift touches all alike. */
    static List<Samples> inTurns(int uncounted, int runs, Action... actions) throws Exception {
        List<Samples> all =
                Stream.of(actions).map(action -> new Samples(new ArrayList<>())).toList();
        for (int run = -uncounted; run < runs; run++) {
            for (int i = 0; i < actions.length; i++) {
                double taken = millis(actions[i]);
                if (run >= 0) {
                    all.get(i).values().add(taken);
                }
            }
        }
        return all;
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
