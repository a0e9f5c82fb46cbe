package dev.bulkhead.server.support;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** For tests that share one server. Each starts with no sandbox, and fails if deleting its own leaves anything. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class SharedRig {
    protected Rig rig;

    /** Sets the policy, before the server starts. */
    protected void configure() throws Exception {}

    protected Transport transport() {
        return Transport.STDIO;
    }

    @BeforeAll
    final void startServer() throws Exception {
        rig = new Rig();
        configure();
        rig.start(transport());
    }

    @AfterEach
    final void deleteSandboxes() {
        rig.deleteAll();
    }

    @AfterAll
    final void stopServer() throws Exception {
        rig.close();
    }
}
