/** The commands that check the host and build templates. */
@NullMarked
package dev.bulkhead.server.cli.setup;

import org.jspecify.annotations.NullMarked;
