package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Says that a volume lies over a base. It is stored as a name, {@code VOLUME.HEIGHT.BASE}, both in the manifest and as
 * an empty file, so that the loss of either loses no file.
 *
 * @param height 1 for the lowest
 */
record BaseLink(String volume, int height, String base) {
    private static final Pattern NAME = Pattern.compile("(workspace|tmp)\\.([0-9]{1,3})\\.([0-9a-zA-Z-]{1,100})");

    static Optional<BaseLink> parse(String name) {
        Matcher parts = NAME.matcher(name);
        return parts.matches()
                ? Optional.of(new BaseLink(parts.group(1), Integer.parseInt(parts.group(2)), parts.group(3)))
                : Optional.empty();
    }

    /** Those that have their file, uppermost first. */
    static List<BaseLink> in(SandboxFolder layout) throws IOException {
        return Folders.list(layout.bases()).stream()
                .flatMap(file -> parse(file.getFileName().toString()).stream())
                .sorted(Comparator.comparingInt(BaseLink::height).reversed())
                .toList();
    }

    static List<BaseLink> of(SandboxFolder layout, Path volume) throws IOException {
        return in(layout).stream().filter(link -> volume.endsWith(link.volume)).toList();
    }

    String name() {
        return volume + "." + height + "." + base;
    }

    Path fileIn(SandboxFolder layout) {
        return layout.bases().resolve(name());
    }

    void addTo(SandboxFolder layout) throws IOException {
        Folders.createPrivate(layout.bases());
        Files.write(fileIn(layout), new byte[0]);
    }
}
