/** What the console shows and does. Every answer is cut down to what one identity may see. The page is in the resources. */
@NullMarked
package dev.bulkhead.server.console;

import org.jspecify.annotations.NullMarked;
