/** The operator's policy: its records, its loader, and decisions as pure functions of it. */
@NullMarked
package dev.bulkhead.policy;

import org.jspecify.annotations.NullMarked;
