package dev.bulkhead.runtime.guest;

/**
 * A change that another has made to a shared file, of which the guest's programs are to hear.
 *
 * @param path from the root of the FUSE server
 */
@SuppressWarnings("ArrayRecordComponent") // It is sent, and never compared.
public record FileEvent(byte[] path, Kind kind, int mode) {
    public enum Kind {
        CREATED,
        CHANGED,
        REMOVED
    }
}
