/** Sandboxes and snapshots in the state folder: their names, formats, copies and repairs. */
@NullMarked
package dev.bulkhead.runtime.sandbox.store;

import org.jspecify.annotations.NullMarked;
