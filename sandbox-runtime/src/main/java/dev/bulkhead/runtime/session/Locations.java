package dev.bulkhead.runtime.session;

import java.nio.file.Path;
import java.util.List;

/**
 * Where Bulkhead keeps things on the host.
 *
 * @param state sandboxes and snapshots
 * @param cache what can be built or fetched again
 * @param installation the folders that Bulkhead runs from, which no mount may change
 */
public record Locations(Path state, Path cache, List<Path> installation) {}
