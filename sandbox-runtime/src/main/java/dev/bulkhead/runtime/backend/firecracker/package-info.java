/**
 * Runs microVMs under Firecracker: its API, its jailer, and the agent's channel over its vsock device.
 */
@NullMarked
package dev.bulkhead.runtime.backend.firecracker;

import org.jspecify.annotations.NullMarked;
