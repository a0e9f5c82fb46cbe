/** The API that E2B's SDKs call. It translates their requests for the gate, and decides nothing that a policy does. */
@NullMarked
package dev.bulkhead.server.e2b;

import org.jspecify.annotations.NullMarked;
