/** Template files, and the images that they name. */
@NullMarked
package dev.bulkhead.policy.templates;

import org.jspecify.annotations.NullMarked;
