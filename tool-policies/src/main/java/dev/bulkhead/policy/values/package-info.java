/** Sizes, durations, paths, names and patterns, each parsed once into a type. */
@NullMarked
package dev.bulkhead.policy.values;

import org.jspecify.annotations.NullMarked;
