/**
 * Carries out a template file in a VM whose only network is the host's package cache.
 */
@NullMarked
package dev.bulkhead.runtime.templates.building;

import org.jspecify.annotations.NullMarked;
