/**
 * Starts jailed QEMU microVMs, from a cold boot once and from its saved state after that.
 */
@NullMarked
package dev.bulkhead.runtime.vm;

import org.jspecify.annotations.NullMarked;
