/** What the microVM back ends share: the jail, saved boots, disks and the running VM. */
@NullMarked
package dev.bulkhead.runtime.backend.vm;

import org.jspecify.annotations.NullMarked;
