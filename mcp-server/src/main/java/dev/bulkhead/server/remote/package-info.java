/** A client of another Bulkhead server, for the commands that take {@code --url}. */
@NullMarked
package dev.bulkhead.server.remote;

import org.jspecify.annotations.NullMarked;
