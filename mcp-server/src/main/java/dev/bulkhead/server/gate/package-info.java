/**
 * What each way into a sandbox passes: identity, quota, policy, approval, audit, redaction and metering. A way in is a
 * {@link dev.bulkhead.server.gate.Door}. Nothing here knows MCP.
 */
@NullMarked
package dev.bulkhead.server.gate;

import org.jspecify.annotations.NullMarked;
