/**
 * The package cache: a pull-through cache on the host that speaks pip's, npm's and apt's protocols to a
 * guest. A guest chooses names and versions. It never chooses an upstream address, header or body.
 */
@NullMarked
package dev.bulkhead.runtime.registry;

import org.jspecify.annotations.NullMarked;
