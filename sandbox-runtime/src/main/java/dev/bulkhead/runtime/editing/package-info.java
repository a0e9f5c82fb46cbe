/**
 * Replaces text in a text, and shows what changed or why nothing did. It works on UTF-8 in memory, in time that grows
 * with the input and never with its square, since a caller chooses both texts.
 */
@NullMarked
package dev.bulkhead.runtime.editing;

import org.jspecify.annotations.NullMarked;
