package dev.bulkhead.server.rpc;

/**
 * Where the answers to one incoming message go: any number of the server's own messages, then exactly one of the
 * last three calls. They come from any thread, and must not block.
 */
public interface Responder {
    /** May be dropped when the client reads slowly. */
    void notification(Object message);

    /** A request or a notification that must not be dropped. False if it cannot be carried. */
    boolean send(Object message);

    /** Runs the action if the client stops reading this while its session goes on. */
    default void onDrop(Runnable action) {}

    /** A response, or a list of them for a batch. */
    void reply(Object message);

    /** The message was not a request, so it has no reply. */
    void accepted();

    /** The request was cancelled, so it has no reply. */
    void cancelled();
}
