package dev.bulkhead.server.gate;

import dev.bulkhead.runtime.secrets.Redaction;
import java.util.function.Consumer;

/**
 * What the gate gives a door for one call.
 *
 * @param id ties the call's events together in the audit log
 * @param progress the request's own, with secrets taken out
 */
public record GatedCall(String id, Consumer<String> progress, Redaction redaction) {}
