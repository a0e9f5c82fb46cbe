/**
 * A tool session: one tool's VM with its file server and its network, and what all sessions of a server share.
 */
@NullMarked
package dev.bulkhead.runtime.session;

import org.jspecify.annotations.NullMarked;
