/** MicroVMs under QEMU, with KVM or emulated. */
@NullMarked
package dev.bulkhead.runtime.backend.qemu;

import org.jspecify.annotations.NullMarked;
