/** What every way to isolate a tool offers. Each has a package below this one. */
@NullMarked
package dev.bulkhead.runtime.backend;

import org.jspecify.annotations.NullMarked;
