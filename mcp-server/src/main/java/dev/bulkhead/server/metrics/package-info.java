/** Prometheus metrics, counted from audit events and kept apart by tenant. */
@NullMarked
package dev.bulkhead.server.metrics;

import org.jspecify.annotations.NullMarked;
