/** Package names, versions and ranges, read as pip, npm and apt read them. */
@NullMarked
package dev.bulkhead.policy.packages;

import org.jspecify.annotations.NullMarked;
