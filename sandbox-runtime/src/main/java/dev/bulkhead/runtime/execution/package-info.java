/**
 * Runs the model's code in a tool session, and fits its output into a result.
 */
@NullMarked
package dev.bulkhead.runtime.execution;

import org.jspecify.annotations.NullMarked;
