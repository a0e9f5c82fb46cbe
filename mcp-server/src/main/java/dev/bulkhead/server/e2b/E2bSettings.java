package dev.bulkhead.server.e2b;

/**
 * What the command line says of the E2B API.
 *
 * @param port 0 for any free one
 * @param publicPorts whether a sandbox's ports may be open without its traffic token
 */
public record E2bSettings(int port, boolean publicPorts) {}
