/**
 * Builds and stores the root images that VMs start from.
 */
@NullMarked
package dev.bulkhead.runtime.templates;

import org.jspecify.annotations.NullMarked;
