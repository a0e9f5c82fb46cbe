package dev.bulkhead.runtime.oci;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;

/** Where an image's parts come from. The reader checks them against their digests. */
interface ImageSource extends Closeable {
    /** The image's index or manifest. */
    Blob.Document top() throws IOException;

    InputStream manifest(String digest) throws IOException;

    InputStream blob(String digest) throws IOException;
}
