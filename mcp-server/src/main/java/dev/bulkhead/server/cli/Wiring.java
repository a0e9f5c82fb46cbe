package dev.bulkhead.server.cli;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.Readiness;
import dev.bulkhead.server.operator.Desk;
import dev.bulkhead.server.protocol.Toolbox;
import dev.bulkhead.server.tools.Tools;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The one place where commands get their tools. Tests of the transports put in their own by a subclass. */
class Wiring {
    /** Which command a toolbox is for. */
    enum Use {
        STDIO,
        HTTP,
        TERMINAL
    }

    /** Must return at once and start no VM, since a client is waiting for the tool list. */
    Toolbox toolbox(CommonFlags flags, Use use) {
        Policy policy = flags.policy();
        Path stateDir = flags.stateDir();
        checkMounts(policy, stateDir).forEach(warning -> System.err.println("Warning: " + warning));
        Sandboxes sandboxes = sandboxes(policy, stateDir);
        return use == Use.STDIO ? Tools.withOwnDefault(sandboxes) : Tools.lasting(sandboxes);
    }

    /** What {@code serve} does before it listens, to a toolbox that {@link #toolbox} made. */
    void getReady(Toolbox toolbox, PrintWriter progress) throws InterruptedException {
        Platform platform = ((Tools) toolbox).sandboxes().platform();
        platform.secrets().problems().forEach(problem -> progress.println("Warning: " + problem));
        try {
            progress.println(Readiness.prove(platform, progress::println));
        } catch (IOException e) {
            throw Fault.storage(e);
        }
    }

    static Sandboxes sandboxes(Policy policy, Path stateDir) {
        return new Sandboxes(policy, locations(stateDir), Desk::new);
    }

    /** Refuses mounts that cannot be used, and returns warnings about the others. */
    static List<String> checkMounts(Policy policy, Path stateDir) {
        try {
            return Platform.hostMounts(policy, locations(stateDir)).check();
        } catch (IOException e) {
            throw Fault.storage(e);
        }
    }

    static Locations locations(Path stateDir) {
        List<Path> installation = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"))));
        String home = System.getProperty("bulkhead.home");
        if (home != null) {
            installation.add(Path.of(home));
        }
        for (String entry : System.getProperty("java.class.path", "").split(":", -1)) {
            Path jar = Path.of(entry).toAbsolutePath();
            // The libraries lie beside the main jar.
            if (entry.endsWith(".jar") && jar.getParent() != null) {
                installation.add(jar.getParent());
            }
        }
        return new Locations(
                stateDir, CommonFlags.xdgFolder(System.getenv(), "XDG_CACHE_HOME", ".cache"), installation);
    }
}
