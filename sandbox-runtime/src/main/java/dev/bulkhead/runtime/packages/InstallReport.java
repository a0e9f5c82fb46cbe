package dev.bulkhead.runtime.packages;

import dev.bulkhead.runtime.jobs.Task;
import java.util.List;
import java.util.Optional;

/** What an install has added, dependencies included. While it goes on, {@code job} is present and the list is empty. */
public record InstallReport(List<Item> items, List<String> notes, Optional<String> job) implements Task.Report {
    /** The source of a package that came inside another. */
    public static final String BUNDLED = "bundled";

    /**
     * One package.
     *
     * @param source the registry or URL, or {@link #BUNDLED}
     * @param hash of the file that the host fetched, as in {@code sha256:HEX}; empty if it is bundled
     */
    public record Item(String name, String version, String source, String hash) {}
}
