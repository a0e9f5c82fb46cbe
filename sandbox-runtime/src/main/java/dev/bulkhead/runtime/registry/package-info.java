/**
 * The package cache: a pull-through cache on the host that speaks the package managers' protocols to a
 * guest. A guest chooses names and versions. It never chooses an upstream address, header or body.
 */
@NullMarked
package dev.bulkhead.runtime.registry;

import org.jspecify.annotations.NullMarked;
