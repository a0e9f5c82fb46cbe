/** The back end of {@code isolation: process}: the same agent as in a VM, in namespaces on the host's own kernel. */
@NullMarked
package dev.bulkhead.runtime.backend.process;

import org.jspecify.annotations.NullMarked;
