/** The Streamable HTTP and legacy SSE transports, and the guards in front of them. */
@NullMarked
package dev.bulkhead.server.http;

import org.jspecify.annotations.NullMarked;
