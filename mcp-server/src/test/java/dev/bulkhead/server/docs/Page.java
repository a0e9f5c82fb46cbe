package dev.bulkhead.server.docs;

import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One Markdown page of the manual. */
record Page(Path file, String text) {
    static final Path CHECKOUT = ServerProcess.checkout();

    /** Stands for text that differs from run to run. */
    static final String ELLIPSIS = "…";

    private static final Pattern FENCED = Pattern.compile("(?ms)^ *```(\\w*)\n(.*?)^ *```$");

    record Block(String language, String text) {}

    static Page read(String path) {
        return read(CHECKOUT.resolve(path));
    }

    private static Page read(Path file) {
        return new Page(file, contentOf(file));
    }

    static List<Page> all() {
        return Stream.concat(Rig.files(CHECKOUT, 1).stream(), Rig.files(CHECKOUT.resolve("docs"), 1).stream())
                .filter(file -> file.toString().endsWith(".md"))
                .map(Page::read)
                .toList();
    }

    static String contentOf(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    List<Block> blocks() {
        return FENCED.matcher(text)
                .results()
                .map(block -> new Block(block.group(1), block.group(2)))
                .toList();
    }

    /** The first group of each match outside the blocks of code. */
    List<String> find(String regex) {
        return Pattern.compile(regex)
                .matcher(FENCED.matcher(text).replaceAll(""))
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    /** The anchors that GitHub gives the headings. */
    List<String> anchors() {
        return find("(?m)^#+ (.*)").stream()
                .map(heading -> heading.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }

    @Override
    public String toString() {
        return CHECKOUT.relativize(file).toString();
    }
}
