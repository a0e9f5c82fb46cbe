/** The doors by which files and ports go in and out, and the links that open them. They know no HTTP. */
@NullMarked
package dev.bulkhead.server.transfer;

import org.jspecify.annotations.NullMarked;
