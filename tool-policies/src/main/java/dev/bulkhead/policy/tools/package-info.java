/** What one tool may use, and the programs of custom tools and hosted servers. */
@NullMarked
package dev.bulkhead.policy.tools;

import org.jspecify.annotations.NullMarked;
