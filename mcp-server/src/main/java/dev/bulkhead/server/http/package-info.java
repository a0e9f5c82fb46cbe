/** The Streamable HTTP and legacy SSE transports, the routes of the console and of monitoring, and their guards. */
@NullMarked
package dev.bulkhead.server.http;

import org.jspecify.annotations.NullMarked;
