package dev.bulkhead.runtime.guest;

/** One message of a stream. The tag says what it holds. */
@SuppressWarnings("ArrayRecordComponent") // messages are passed on, never compared
record StreamMessage(int tag, byte[] payload) {
    static final int DATA = 0;
    static final int END = 1;
    static final int RESULT = 2;
    static final int FAILURE = 3;
    static final int STDERR = 4;
    static final int REPLY = 5;
}
