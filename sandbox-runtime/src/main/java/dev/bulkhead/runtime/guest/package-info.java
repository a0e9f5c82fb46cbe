/**
 * The host's end of the channel to the guest agent. All that comes from it is hostile: sizes, counts and waits are bounded.
 */
@NullMarked
package dev.bulkhead.runtime.guest;

import org.jspecify.annotations.NullMarked;
