/** Hands the audit log to other systems, as OCSF lines and as OTLP logs. */
@NullMarked
package dev.bulkhead.runtime.audit.export;

import org.jspecify.annotations.NullMarked;
