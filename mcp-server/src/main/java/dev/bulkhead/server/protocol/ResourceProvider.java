package dev.bulkhead.server.protocol;

import java.util.List;

/** The resources that a server offers. Each method may block, and may throw a {@link dev.bulkhead.runtime.fault.Fault}. */
public interface ResourceProvider {
    /** A resource's content: text, or any other bytes in base64. */
    record Content(String mimeType, boolean isText, String value) {}

    /** The form of its URIs, as an RFC 6570 template. */
    Resource template();

    /** {@code token} is as in {@link ToolCall}. */
    List<Resource> list(Caller caller, String token) throws InterruptedException;

    Content read(Caller caller, String token, String uri) throws InterruptedException;
}
