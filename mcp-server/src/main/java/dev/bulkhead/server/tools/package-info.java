/**
 * The tools that the model sees: their descriptions, their arguments and their results.
 */
@NullMarked
package dev.bulkhead.server.tools;

import org.jspecify.annotations.NullMarked;
