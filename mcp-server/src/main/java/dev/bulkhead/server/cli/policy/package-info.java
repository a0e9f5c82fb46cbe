/** The commands that check, explain, import and suggest policies. */
@NullMarked
package dev.bulkhead.server.cli.policy;

import org.jspecify.annotations.NullMarked;
