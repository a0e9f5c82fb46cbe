/**
 * Lets an operator's command reach a sandbox that another process holds.
 */
@NullMarked
package dev.bulkhead.server.operator;

import org.jspecify.annotations.NullMarked;
