package dev.bulkhead.runtime.packages;

import dev.bulkhead.runtime.jobs.Task;
import java.util.List;
import java.util.Optional;

/** What an install has added, dependencies included. While it goes on, {@code job} is present and the list is empty. */
public record Installed(List<Item> items, List<String> notes, Optional<String> job) implements Task.Report {
    /** {@code source} is the registry. */
    public record Item(String name, String version, String source) {}
}
