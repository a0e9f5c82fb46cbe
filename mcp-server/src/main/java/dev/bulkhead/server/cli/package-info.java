/** The command line. */
@NullMarked
package dev.bulkhead.server.cli;

import org.jspecify.annotations.NullMarked;
