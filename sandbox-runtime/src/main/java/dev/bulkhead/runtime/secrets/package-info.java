/** Reads secrets' values on the host, and takes them out of what leaves it. */
@NullMarked
package dev.bulkhead.runtime.secrets;

import org.jspecify.annotations.NullMarked;
