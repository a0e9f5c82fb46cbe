package dev.bulkhead.server.protocol;

/** A file or a folder that a client can read by its URI. */
public record Resource(String uri, String name, String mimeType) {}
