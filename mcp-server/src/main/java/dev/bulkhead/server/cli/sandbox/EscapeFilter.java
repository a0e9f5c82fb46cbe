package dev.bulkhead.server.cli.sandbox;

import java.util.regex.Pattern;

/**
 * Lets a guest draw on a person's terminal and do nothing else there. Text, cursor movement, colours and modes pass.
 * Control strings do not, since they set the clipboard and the title, make links and send files. Nor do the sequences
 * that move windows, print, or make the terminal answer with stored text.
 */
final class EscapeFilter {
    private static final char ESC = '\033';
    private static final int LONGEST_SEQUENCE = 256;
    private static final Pattern UNFINISHED = Pattern.compile("\\e(\\[[0-?]*[ -/]*|[ -/]*)");
    private static final Pattern STRING_START = Pattern.compile("\\e[]PX^_k]");
    private static final Pattern DRAWS =
            Pattern.compile("\\e([78=>DEHMc]|[()][0AB]|\\[[0-?]*([@A-MPSTXZ`a-hlmnrsu]| q|!p))");
    private static final String DRAWING_CONTROLS = "\007\b\t\n\013\f\r\016\017";

    private final StringBuilder sequence = new StringBuilder();
    private boolean inString;

    /** A sequence may be parted between two calls. */
    String filter(CharSequence output) {
        StringBuilder passed = new StringBuilder(output.length());
        for (int at = 0; at < output.length(); at++) {
            char next = output.charAt(at);
            if (Character.isISOControl(next)) {
                sequence.setLength(0);
                if (next == ESC) {
                    sequence.append(next);
                } else if (!inString && DRAWING_CONTROLS.indexOf(next) >= 0) {
                    passed.append(next);
                }
                inString = false;
            } else if (!sequence.isEmpty()) {
                extend(next, passed);
            } else if (!inString) {
                passed.append(next);
            }
        }
        return passed.toString();
    }

    private void extend(char next, StringBuilder passed) {
        sequence.append(next);
        if (sequence.length() > LONGEST_SEQUENCE
                || !UNFINISHED.matcher(sequence).matches()) {
            inString = STRING_START.matcher(sequence).matches();
            passed.append(DRAWS.matcher(sequence).matches() ? sequence : "");
            sequence.setLength(0);
        }
    }
}
