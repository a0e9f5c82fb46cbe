/** Reads policy files into records, and says what is wrong with one. */
@NullMarked
package dev.bulkhead.policy.loader;

import org.jspecify.annotations.NullMarked;
