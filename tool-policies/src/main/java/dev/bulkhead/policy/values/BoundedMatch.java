package dev.bulkhead.policy.values;

import java.util.regex.Pattern;

/** Matches an operator's pattern against a model's text. One that backtracks without end counts as no match. */
public final class BoundedMatch implements CharSequence {
    private static final int MAX_STEPS = 20_000_000;

    private final String text;
    private int steps;

    private BoundedMatch(String text) {
        this.text = text;
    }

    public static boolean matches(String regex, String text) {
        try {
            return Pattern.compile(regex).matcher(new BoundedMatch(text)).matches();
        } catch (IllegalStateException | StackOverflowError tooMuchWork) {
            return false;
        }
    }

    @Override
    public char charAt(int index) {
        if (++steps > MAX_STEPS) {
            throw new IllegalStateException("too many steps");
        }
        return text.charAt(index);
    }

    @Override
    public int length() {
        return text.length();
    }

    @Override
    public CharSequence subSequence(int start, int end) {
        return text.subSequence(start, end);
    }

    @Override
    public String toString() {
        return text;
    }
}
