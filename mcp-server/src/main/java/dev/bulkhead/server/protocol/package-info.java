/** What a tool is, seen from MCP. Transports serve these types and know nothing of sandboxes. */
@NullMarked
package dev.bulkhead.server.protocol;

import org.jspecify.annotations.NullMarked;
