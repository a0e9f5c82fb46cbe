/** The commands that read the audit log and the usage records. */
@NullMarked
package dev.bulkhead.server.cli.audit;

import org.jspecify.annotations.NullMarked;
