/** Which policy each tenant has, and the parts that run under it. */
@NullMarked
package dev.bulkhead.runtime.tenant;

import org.jspecify.annotations.NullMarked;
