/**
 * The FUSE server that gives a VM its shared volumes and host mounts, and enforces access, hiding and quota.
 */
@NullMarked
package dev.bulkhead.runtime.mounts;

import org.jspecify.annotations.NullMarked;
