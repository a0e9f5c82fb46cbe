package dev.bulkhead.server.protocol;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The tools that a server offers, and whatever they hold. */
public interface ToolProvider extends AutoCloseable {
    /** Asked for each list and each call, so it must answer at once. */
    List<Tool> tools(Caller caller);

    /** What the model should know about these tools as a whole. */
    String instructions(Caller caller);

    default Optional<ResourceProvider> resources() {
        return Optional.empty();
    }

    /** Calls back, on any thread, with a tenant whose list of tools may have changed. The listener must not block. */
    default void onChange(Consumer<String> listener) {}

    @Override
    void close();
}
