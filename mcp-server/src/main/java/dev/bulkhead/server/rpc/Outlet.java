package dev.bulkhead.server.rpc;

/**
 * Where the answers to one incoming message go: any number of notifications, then exactly one of the other three
 * calls. They come from any thread, and must not block.
 */
public interface Outlet {
    /** May be dropped when the client reads slowly. */
    void notification(Object message);

    /** A response, or a list of them for a batch. */
    void reply(Object message);

    /** The message was not a request, so it has no reply. */
    void accepted();

    /** The request was cancelled, so it has no reply. */
    void cancelled();
}
