/** Turns the audit log's denials into a change of policy for the operator to review. */
@NullMarked
package dev.bulkhead.runtime.audit.suggest;

import org.jspecify.annotations.NullMarked;
