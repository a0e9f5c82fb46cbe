package dev.bulkhead.policy.values;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;

/** A pattern for one name: {@code *}, {@code ?}, {@code [a-z]}, {@code [!a-z]} and backslash escapes. */
public final class NameGlob {
    /** Told from the steps that take one character by its identity. */
    private static final IntPredicate STAR = Character::isValidCodePoint;

    private final IntPredicate[] steps;

    public NameGlob(String text) {
        int[] pattern = text.codePoints().toArray();
        List<IntPredicate> parsed = new ArrayList<>();
        int i = 0;
        while (i < pattern.length) {
            int c = pattern[i++];
            if (c == '*') {
                parsed.add(STAR);
            } else if (c == '?') {
                parsed.add(any -> true);
            } else if (c == '[') {
                i = characterClass(pattern, i, parsed);
            } else if (c == '{') {
                throw new IllegalArgumentException(
                        "braces are not expanded. Write one pattern for each choice, or use *");
            } else {
                if (c == '\\' && (i == pattern.length || "*?[]{}\\!# ".indexOf(pattern[i]) < 0)) {
                    throw new IllegalArgumentException(
                            "a backslash only escapes one of *?[]{}\\. Separate folders with /");
                }
                int literal = c == '\\' ? pattern[i++] : c;
                parsed.add(other -> other == literal);
            }
        }
        steps = parsed.toArray(IntPredicate[]::new);
    }

    private static int characterClass(int[] pattern, int start, List<IntPredicate> parsed) {
        boolean negated = start < pattern.length && (pattern[start] == '!' || pattern[start] == '^');
        int first = negated ? start + 1 : start;
        IntPredicate members = c -> false;
        int i = first;
        while (i < pattern.length && (pattern[i] != ']' || i == first)) {
            boolean range = i + 2 < pattern.length && pattern[i + 1] == '-' && pattern[i + 2] != ']';
            int low = pattern[i];
            int high = range ? pattern[i + 2] : low;
            if (low > high || (low == '[' && i + 1 < pattern.length && pattern[i + 1] == ':')) {
                throw new IllegalArgumentException("write a character class as rising ranges, as in [0-9a-f]");
            }
            members = members.or(c -> c >= low && c <= high);
            i += range ? 3 : 1;
        }
        if (i >= pattern.length) {
            throw new IllegalArgumentException("a [ is not closed. Write \\[ for the character itself");
        }
        parsed.add(negated ? members.negate() : members);
        return i + 1;
    }

    /** Only the latest star is ever retried, so a hostile name cannot cause exponential work. */
    public boolean matches(String name) {
        int step = 0;
        int at = 0;
        int afterStar = -1;
        int starEnd = 0;
        while (at < name.length()) {
            int c = name.codePointAt(at);
            if (step < steps.length && steps[step] == STAR) {
                afterStar = ++step;
                starEnd = at;
            } else if (step < steps.length && steps[step].test(c)) {
                step++;
                at += Character.charCount(c);
            } else if (afterStar >= 0) {
                step = afterStar;
                starEnd += Character.charCount(name.codePointAt(starEnd));
                at = starEnd;
            } else {
                return false;
            }
        }
        while (step < steps.length && steps[step] == STAR) {
            step++;
        }
        return step == steps.length;
    }
}
