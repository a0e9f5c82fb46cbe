package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.util.Optional;

/** Reads one guest's requests for the packages of a project's own build: Maven's, Go's or Cargo's. */
interface ProjectRoutes {
    /** The most bytes in one package's list of versions, which is held in memory. */
    int LONGEST_LIST = 32 << 20;

    /** The most bytes in a checksum, a date or a registry's settings. */
    int LONGEST_FACT = 64 << 10;

    /**
     * Answers one request.
     *
     * @param asked the registry under whose name the guest asked, unless it is the main one
     * @param path what is below that name, decoded
     */
    void serve(HttpExchange exchange, Optional<ExtraRegistry> asked, String path) throws IOException;
}
