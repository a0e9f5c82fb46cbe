/** Reads YAML into values that know their key and line, so that every error can name both. */
@NullMarked
package dev.bulkhead.policy.yaml;

import org.jspecify.annotations.NullMarked;
