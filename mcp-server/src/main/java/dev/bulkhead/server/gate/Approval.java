package dev.bulkhead.server.gate;

/** What came of asking the person whether a call may run. */
public enum Approval {
    NOT_ASKED,
    GRANTED,
    /** The person said no, or closed the question. */
    DECLINED,
    /** No answer came in time. */
    UNANSWERED,
    /** The client has no way to ask, or sent the form back without an answer in it. */
    UNAVAILABLE
}
