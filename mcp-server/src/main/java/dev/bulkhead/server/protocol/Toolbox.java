package dev.bulkhead.server.protocol;

import java.util.List;

/** The tools that a server offers, and whatever they hold. */
public interface Toolbox extends AutoCloseable {
    /** Asked for each list and each call, so it must answer at once. */
    List<Tool> tools();

    /** What the model should know about these tools as a whole. */
    String instructions();

    @Override
    void close();
}
