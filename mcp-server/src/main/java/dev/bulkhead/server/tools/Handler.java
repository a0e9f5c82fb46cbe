package dev.bulkhead.server.tools;

import dev.bulkhead.server.protocol.ToolSpec;
import java.io.IOException;
import java.util.List;

/** One tool's own part. {@link Tools} checks the arguments' names before it, and turns its faults into errors. */
interface Handler {
    List<Parameter> parameters();

    ToolSpec spec();

    Answer handle(Call call) throws IOException, InterruptedException;
}
