package dev.bulkhead.runtime.execution;

/**
 * Who asked for some code.
 *
 * @param call the id of the call in the audit log
 * @param token the id of the stored token that the call came with, or empty
 */
public record Requester(String tenant, String call, String token) {}
