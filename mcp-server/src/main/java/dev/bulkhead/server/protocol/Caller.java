package dev.bulkhead.server.protocol;

/** Who is calling. It comes from the transport's authentication, never from the message. */
public record Caller(String tenant, String user) {}
