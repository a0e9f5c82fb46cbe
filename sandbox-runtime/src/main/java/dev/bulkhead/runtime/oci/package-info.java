/**
 * Reads an OCI image from a registry or an archive into one tree. No name in an image becomes a path on the host.
 */
@NullMarked
package dev.bulkhead.runtime.oci;

import org.jspecify.annotations.NullMarked;
