package dev.bulkhead.server.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;

/** Clients of a rig that serves HTTP, each under a token of its own. */
public final class Tenants {
    private Tenants() {}

    public static TestClient connect(Rig rig, String tenant) throws IOException, InterruptedException {
        Rig.Ran made = rig.command("token", "create", "--tenant", tenant, "--user", tenant);
        assertThat(made.exitCode()).as(made.err()).isZero();
        return rig.server().connectAs(made.out().strip());
    }
}
