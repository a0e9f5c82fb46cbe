package dev.bulkhead.policy.values;

import java.text.Normalizer;
import java.util.Locale;

/** Compares file names as the most lenient host file system would. */
public final class FileNames {
    private FileNames() {}

    /**
     * One spelling for all names that some file system takes as the same: without case, Unicode
     * composition, ignorable characters (HFS+), or trailing dots and spaces (FAT, NTFS).
     */
    public static String fold(String name) {
        String folded = foldCase(name);
        int end = folded.length();
        while (end > 0 && (folded.charAt(end - 1) == '.' || folded.charAt(end - 1) == ' ')) {
            end--;
        }
        return end == 0 ? folded : folded.substring(0, end);
    }

    public static String foldCase(String name) {
        if (isAscii(name)) {
            return name.toLowerCase(Locale.ROOT);
        }
        // Down, up and down again joins the spellings of sharp s, and of sigma.
        String upper = Normalizer.normalize(name, Normalizer.Form.NFD)
                .toLowerCase(Locale.ROOT)
                .toUpperCase(Locale.ROOT);
        StringBuilder folded = new StringBuilder();
        upper.codePoints().filter(c -> !isIgnorable(c)).forEach(c -> folded.appendCodePoint(Character.toLowerCase(c)));
        return Normalizer.normalize(folded, Normalizer.Form.NFC);
    }

    private static boolean isAscii(String name) {
        for (int i = 0; i < name.length(); i++) {
            if (name.charAt(i) > 0x7F) {
                return false;
            }
        }
        return true;
    }

    /** Unicode's default ignorable code points, which case-folding ext4 has dropped from names. */
    private static boolean isIgnorable(int c) {
        return Character.getType(c) == Character.FORMAT
                || c == 0x034F
                || c == 0x115F
                || c == 0x1160
                || c == 0x17B4
                || c == 0x17B5
                || c == 0x2065
                || c == 0x3164
                || c == 0xFFA0
                || (c >= 0x180B && c <= 0x180F)
                || (c >= 0xFE00 && c <= 0xFE0F)
                || (c >= 0xFFF0 && c <= 0xFFF8)
                || (c >= 0xE0000 && c <= 0xE0FFF);
    }
}
