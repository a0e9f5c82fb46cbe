package dev.bulkhead.policy.values;

import java.util.List;

/** A pattern for a list of names, where {@code **} stands for any number of them, none included. */
public final class PathGlob {
    private static final int MOST_NAMES = 62;

    private final List<NameGlob> steps;
    private final long deepSteps;

    public PathGlob(List<String> names) {
        if (names.size() > MOST_NAMES) {
            throw new IllegalArgumentException("a pattern may have at most " + MOST_NAMES + " parts");
        }
        long deep = 0;
        for (int i = 0; i < names.size(); i++) {
            deep |= names.get(i).equals("**") ? 1L << i : 0;
        }
        steps = names.stream().map(NameGlob::new).toList();
        deepSteps = deep;
    }

    public boolean matches(List<String> names) {
        long states = skipDeep(1);
        for (String name : names) {
            states = advance(states, name);
        }
        return accepts(states);
    }

    public boolean matchesPathOrAncestor(List<String> names) {
        long states = skipDeep(1);
        for (String name : names) {
            states = advance(states, name);
            if (accepts(states)) {
                return true;
            }
        }
        return false;
    }

    /** Bit i of a state set says that step i comes next. All are followed at once, so nothing backtracks. */
    private long advance(long states, String name) {
        long next = states & deepSteps;
        for (int i = 0; i < steps.size(); i++) {
            if ((states & ~deepSteps & (1L << i)) != 0 && steps.get(i).matches(name)) {
                next |= 2L << i;
            }
        }
        return skipDeep(next);
    }

    private long skipDeep(long states) {
        long all = states;
        for (int i = 0; i < steps.size(); i++) {
            all |= (all & deepSteps & (1L << i)) << 1;
        }
        return all;
    }

    private boolean accepts(long states) {
        return (states & (1L << steps.size())) != 0;
    }
}
