/**
 * Work that may outlast the call that started it.
 */
@NullMarked
package dev.bulkhead.runtime.jobs;

import org.jspecify.annotations.NullMarked;
