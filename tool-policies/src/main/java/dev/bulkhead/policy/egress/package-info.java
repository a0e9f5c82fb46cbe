/** Hosts and secrets: the decision whether a tool may reach a host, and which secrets may go there. */
@NullMarked
package dev.bulkhead.policy.egress;

import org.jspecify.annotations.NullMarked;
