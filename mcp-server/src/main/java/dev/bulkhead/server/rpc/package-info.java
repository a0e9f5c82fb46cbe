/** MCP over JSON-RPC in every supported revision, apart from how the bytes travel. */
@NullMarked
package dev.bulkhead.server.rpc;

import org.jspecify.annotations.NullMarked;
