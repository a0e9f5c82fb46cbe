package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ServerInstancesTest {
    private final ServerInstances instances =
            new ServerInstances(tenant -> new ServerInstance(null, null, null, client -> {}), Duration.ofHours(1));

    @AfterEach
    void stop() {
        instances.close();
    }

    private ServerInstances.Use use(String tenant, int sandbox) {
        SandboxAddress address = new SandboxAddress(new Owner(tenant, "user"), new SandboxName("s" + sandbox));
        return instances.use(new ServerInstances.Key(tenant, Optional.of(address)));
    }

    @Test
    void aTenantAtItsBoundGivesUpOnlyItsOwnIdleInstance() {
        ServerInstances.Use blues = use("blue", 0);
        blues.close();
        ServerInstances.Use first = use("red", 0);
        for (int sandbox = 1; sandbox < ServerInstances.MAX_FOR_EACH_TENANT; sandbox++) {
            use("red", sandbox);
        }
        assertThatThrownBy(() -> use("red", 1000)).hasMessageContaining("256 sandboxes at once");
        assertThat(use("red", 1).instance()).isNotNull();

        first.close();

        use("red", 1000).close();
        assertThat(use("red", 0).instance()).isNotSameAs(first.instance());
        assertThat(use("blue", 0).instance()).isSameAs(blues.instance());
    }
}
