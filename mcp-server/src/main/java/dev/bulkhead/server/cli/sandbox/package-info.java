/** The commands that call a tool or act on a sandbox. */
@NullMarked
package dev.bulkhead.server.cli.sandbox;

import org.jspecify.annotations.NullMarked;
