/** A host folder as a policy grants it, and what stays hidden or read-only in it. */
@NullMarked
package dev.bulkhead.policy.mounts;

import org.jspecify.annotations.NullMarked;
