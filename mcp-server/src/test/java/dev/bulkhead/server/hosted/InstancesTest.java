package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Owner;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class InstancesTest {
    private final Instances instances =
            new Instances(tenant -> new Instance(null, null, client -> {}), Duration.ofHours(1));

    @AfterEach
    void stop() {
        instances.close();
    }

    private Instances.Use use(String tenant, int sandbox) {
        Address address = new Address(new Owner(tenant, "user"), new Name("s" + sandbox));
        return instances.use(new Instances.Key(tenant, Optional.of(address)));
    }

    @Test
    void aTenantAtItsBoundGivesUpOnlyItsOwnIdleInstance() {
        Instances.Use blues = use("blue", 0);
        blues.close();
        Instances.Use first = use("red", 0);
        for (int sandbox = 1; sandbox < Instances.MAX_FOR_EACH_TENANT; sandbox++) {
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
