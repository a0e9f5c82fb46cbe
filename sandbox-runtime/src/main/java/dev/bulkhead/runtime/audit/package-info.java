/** The audit log: what is recorded, how it is chained and signed, and how it is read back. */
@NullMarked
package dev.bulkhead.runtime.audit;

import org.jspecify.annotations.NullMarked;
