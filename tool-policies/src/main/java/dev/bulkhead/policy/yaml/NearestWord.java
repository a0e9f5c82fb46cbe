package dev.bulkhead.policy.yaml;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.IntStream;

/** Finds the word that a mistyped one was meant to be. */
public final class NearestWord {
    private static final int LONGEST_COMPARED = 64;

    private NearestWord() {}

    /** A sentence, with a space before it, that names the nearest word. Empty if there are no words. */
    public static String hint(String typed, Collection<String> words) {
        String start =
                typed.substring(0, Math.min(typed.length(), LONGEST_COMPARED)).toLowerCase(Locale.ROOT);
        return words.stream()
                .min(Comparator.comparingInt(word -> distance(start, word.toLowerCase(Locale.ROOT))))
                .map(word -> " The nearest is '" + word + "'.")
                .orElse("");
    }

    /** Whether a word differs from the typed one by no more than a slip of one letter. */
    static boolean isSlip(String typed, Collection<String> words) {
        return typed.length() <= LONGEST_COMPARED
                && words.stream()
                        .anyMatch(word ->
                                distance(typed.toLowerCase(Locale.ROOT).replace('_', '-'), word.replace('_', '-'))
                                        <= 1);
    }

    /** Edit distance in which a changed letter costs two, so that a shortened word finds its whole. */
    private static int distance(String a, String b) {
        int[] row = IntStream.rangeClosed(0, b.length()).toArray();
        for (int i = 1; i <= a.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= b.length(); j++) {
                int above = row[j];
                row[j] = a.charAt(i - 1) == b.charAt(j - 1) ? diagonal : Math.min(above, row[j - 1]) + 1;
                diagonal = above;
            }
        }
        return row[b.length()];
    }
}
