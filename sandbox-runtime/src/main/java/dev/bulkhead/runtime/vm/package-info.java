/**
 * Starts jailed microVMs, from a cold boot once and from its saved state after that. QEMU's part is here too.
 */
@NullMarked
package dev.bulkhead.runtime.vm;

import org.jspecify.annotations.NullMarked;
