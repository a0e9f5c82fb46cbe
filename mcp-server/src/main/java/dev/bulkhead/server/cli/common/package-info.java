/** What commands share: flags, output, and the making of a server. */
@NullMarked
package dev.bulkhead.server.cli.common;

import org.jspecify.annotations.NullMarked;
