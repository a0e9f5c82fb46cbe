/** A guest's TCP connection as the host sees it, for the code that serves or relays it. */
@NullMarked
package dev.bulkhead.runtime.net;

import org.jspecify.annotations.NullMarked;
