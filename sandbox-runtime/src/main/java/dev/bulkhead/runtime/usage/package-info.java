/** Metering: what each sandbox has used, kept apart from the audit log so that retention takes none of it. */
@NullMarked
package dev.bulkhead.runtime.usage;

import org.jspecify.annotations.NullMarked;
