/**
 * Installs packages in a VM whose only network is the host's package cache, and turns them into layers.
 */
@NullMarked
package dev.bulkhead.runtime.packages;

import org.jspecify.annotations.NullMarked;
