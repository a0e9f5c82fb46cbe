package dev.bulkhead.runtime.registry;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;

/**
 * A stored index page, which may change upstream, with the headers that came with it. A missing header is empty.
 *
 * @param address where it was found after redirects, and so where its relative links start
 */
record CachedDocument(URI address, String contentType, String etag, String lastModified, InputStream body)
        implements AutoCloseable {
    /** The version of the stored form. It is part of each key. */
    static final String FORMAT = "document-1";

    static void writeHead(Upstream.Reply reply, OutputStream output) throws IOException {
        DataOutputStream head = new DataOutputStream(output);
        head.writeUTF(reply.address().toString());
        head.writeUTF(reply.header("Content-Type"));
        head.writeUTF(reply.header("ETag"));
        head.writeUTF(reply.header("Last-Modified"));
    }

    static CachedDocument read(FileChannel stored) throws IOException {
        DataInputStream input = new DataInputStream(new BufferedInputStream(Channels.newInputStream(stored)));
        try {
            return new CachedDocument(
                    URI.create(input.readUTF()), input.readUTF(), input.readUTF(), input.readUTF(), input);
        } catch (IOException e) {
            input.close();
            throw e;
        }
    }

    @Override
    public void close() throws IOException {
        body.close();
    }
}
