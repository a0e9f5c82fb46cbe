/** What a sandbox has changed in a reviewed mount: found, shown as a patch, applied and discarded. */
@NullMarked
package dev.bulkhead.runtime.review;

import org.jspecify.annotations.NullMarked;
