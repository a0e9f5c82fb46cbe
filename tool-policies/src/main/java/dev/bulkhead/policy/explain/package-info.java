/** What a policy grants and what is doubtful in it, for people and for JSON. */
@NullMarked
package dev.bulkhead.policy.explain;

import org.jspecify.annotations.NullMarked;
