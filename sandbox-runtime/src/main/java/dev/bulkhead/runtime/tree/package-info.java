/** Trees of files that a guest may have made: laid over one another, measured, copied and archived. */
@NullMarked
package dev.bulkhead.runtime.tree;

import org.jspecify.annotations.NullMarked;
