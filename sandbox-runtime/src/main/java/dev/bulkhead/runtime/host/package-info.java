/**
 * The host's files, locks, threads and programs, with the system calls that the JDK lacks.
 */
@NullMarked
package dev.bulkhead.runtime.host;

import org.jspecify.annotations.NullMarked;
