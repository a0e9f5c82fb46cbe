/**
 * The host side of a VM's network: made-up DNS answers, checked relays, and TLS ended where a secret or
 * a request rule needs it. Each connection has two blocking threads, which is what gives back-pressure.
 */
@NullMarked
package dev.bulkhead.runtime.egress;

import org.jspecify.annotations.NullMarked;
