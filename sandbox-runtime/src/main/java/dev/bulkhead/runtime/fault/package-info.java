/** The one exception that the runtime reports to its callers. */
@NullMarked
package dev.bulkhead.runtime.fault;

import org.jspecify.annotations.NullMarked;
