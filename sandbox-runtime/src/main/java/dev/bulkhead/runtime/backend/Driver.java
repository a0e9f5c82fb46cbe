package dev.bulkhead.runtime.backend;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** Starts the guests of one back end. */
public interface Driver {
    /** Makes sure that a guest for this tool can be started at once. */
    void prepare(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException;

    /** A new guest. It may have a stale clock and another's random state until its agent has been prepared. */
    Guest restore(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException;

    /** What {@link Guest#fingerprint} would be for a new guest of this tool. */
    String fingerprint(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException;

    /** Resumes what {@link Guest#save} wrote, with the layers that it had. Once it runs, it changes their disk. */
    Guest resume(Template template, ToolPolicy tool, Path images, List<Path> layers)
            throws IOException, InterruptedException;
}
