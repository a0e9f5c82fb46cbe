package dev.bulkhead.server.http;

import dev.bulkhead.server.auth.Authenticator;
import java.util.List;

/**
 * Where the server listens and whom it lets in.
 *
 * @param port 0 for any free one
 * @param otherNames further names by which clients reach the server
 */
public record HttpSettings(String host, int port, List<String> otherNames, Authenticator authenticator) {}
