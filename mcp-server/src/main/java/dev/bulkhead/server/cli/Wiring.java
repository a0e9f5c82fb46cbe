package dev.bulkhead.server.cli;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.Toolbox;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;

/** The one place where commands get their tools. Tests of the transports put in their own by a subclass. */
class Wiring {
    /** Which command a toolbox is for. */
    enum Use {
        STDIO,
        HTTP
    }

    /** Must return at once and start no VM, since a client is waiting for the tool list. */
    Toolbox toolbox(Policy policy, Path stateDir, Use use) {
        return new Toolbox() {
            @Override
            public List<Tool> tools() {
                return List.of();
            }

            @Override
            public String instructions() {
                return "";
            }

            @Override
            public void close() {}
        };
    }

    /** What {@code serve} does before it listens, to a toolbox that {@link #toolbox} made. */
    void getReady(Toolbox toolbox, PrintWriter progress) throws InterruptedException {}
}
