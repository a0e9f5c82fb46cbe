package dev.bulkhead.runtime.audit;

import java.util.Locale;

/** The kinds of event. Stored logs hold {@link #id()}, so no constant is ever renamed. docs/audit.md lists their data. */
public enum EventType {
    CALL_START,
    CALL_END,
    JOB_END,
    TERMINAL_INPUT,
    SANDBOX_START,
    SANDBOX_PAUSE,
    SANDBOX_COPY,
    SANDBOX_END,
    VM_START,
    VM_END,
    PACKAGE,
    NET_LOOKUP,
    NET_CONNECT,
    NET_CLOSE,
    NET_REQUEST,
    FILE,
    FILE_CHANGES,
    SECRET,
    SUMMARY,
    POLICY,
    LOGIN_FAILED,
    TOKEN,
    OPERATOR;

    /** As in {@code call.start}. */
    public String id() {
        return name().toLowerCase(Locale.ROOT).replace('_', '.');
    }
}
