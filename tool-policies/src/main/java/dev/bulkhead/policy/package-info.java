/** The operator's policy: the whole of it here, and its parts in the packages below. Decisions are pure functions of it. */
@NullMarked
package dev.bulkhead.policy;

import org.jspecify.annotations.NullMarked;
