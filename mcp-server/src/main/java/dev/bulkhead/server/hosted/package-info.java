/**
 * Other people's MCP servers, each in a VM of its own. All that one prints is hostile: it is bounded, cleared of secrets
 * and checked against the pins before anything else sees it. The SDK's client is not used, since it bounds nothing.
 */
@NullMarked
package dev.bulkhead.server.hosted;

import org.jspecify.annotations.NullMarked;
