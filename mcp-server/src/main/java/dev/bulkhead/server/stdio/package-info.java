/** The stdio transport: one JSON-RPC message on each line. */
@NullMarked
package dev.bulkhead.server.stdio;

import org.jspecify.annotations.NullMarked;
