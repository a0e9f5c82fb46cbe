package dev.bulkhead.server.gate;

import dev.bulkhead.runtime.fault.Fault;
import java.util.Map;

/**
 * How a call ended, for the audit log.
 *
 * @param fields of which the log takes {@code error}, {@code exit_code}, {@code timed_out}, {@code job},
 *     {@code status}, {@code sent_bytes} and {@code received_bytes}
 * @param text recorded only if the policy asks for output or file content
 */
public record CallOutcome(boolean isError, Map<String, Object> fields, String text) {
    static CallOutcome of(Fault fault) {
        return new CallOutcome(true, Map.of("error", fault.code().id()), fault.getMessage());
    }
}
