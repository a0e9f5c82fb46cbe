package dev.bulkhead.runtime.templates;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Where a template's Maven, Gradle, Go and Cargo look unless they are told otherwise, as its build found. */
public enum DefaultRegistry {
    MAVEN,
    GRADLE_PLUGINS,
    GO,
    GO_CHECKSUMS,
    CARGO;

    private static final Pattern LINE = Pattern.compile(
            "registry ([a-z-]+) (https://[a-z0-9-]{1,63}(?:\\.[a-z][a-z0-9-]{0,62}){1,4}(?:/[\\w/-]{0,200})?)");

    /** Those of the programs that the template has. Nothing that a sandbox installs later counts. */
    public static Map<DefaultRegistry, URI> allOf(Template template) {
        List<String> lines;
        try {
            lines = Files.readAllLines(template.folder().resolve(Template.CONTENTS));
        } catch (NoSuchFileException baseHasNone) {
            return Map.of();
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The template " + template.name() + " has a damaged " + Template.CONTENTS
                            + ". The operator can build it again with `bulkhead template build --refresh`.",
                    e);
        }
        Map<DefaultRegistry, URI> found = new EnumMap<>(DefaultRegistry.class);
        for (DefaultRegistry kind : values()) {
            lines.stream()
                    .map(LINE::matcher)
                    .filter(line -> line.matches() && line.group(1).equals(kind.id()))
                    .findFirst()
                    .ifPresent(line -> found.put(kind, URI.create(line.group(2))));
        }
        return found;
    }

    private String id() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
