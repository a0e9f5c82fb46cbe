/** The commands that serve clients, let them in, and write their settings. */
@NullMarked
package dev.bulkhead.server.cli.serve;

import org.jspecify.annotations.NullMarked;
