/** Turns the MCP servers in a client's settings into a policy. No value that may be a secret leaves this package. */
@NullMarked
package dev.bulkhead.server.importing;

import org.jspecify.annotations.NullMarked;
