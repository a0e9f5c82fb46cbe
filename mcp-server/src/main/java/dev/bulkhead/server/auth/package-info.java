/** Who may call over HTTP. */
@NullMarked
package dev.bulkhead.server.auth;

import org.jspecify.annotations.NullMarked;
