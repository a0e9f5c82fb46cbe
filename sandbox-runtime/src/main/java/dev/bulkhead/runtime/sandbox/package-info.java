/**
 * Sandboxes and their tool sessions: the library's entry point is {@link dev.bulkhead.runtime.sandbox.Sandboxes}.
 */
@NullMarked
package dev.bulkhead.runtime.sandbox;

import org.jspecify.annotations.NullMarked;
