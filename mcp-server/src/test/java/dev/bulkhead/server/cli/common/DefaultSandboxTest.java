package dev.bulkhead.server.cli.common;

import static dev.bulkhead.server.cli.common.DefaultSandbox.storedName;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class DefaultSandboxTest {
    private static final SandboxStatus RUNNING = status("stdio-00000000000a", SandboxStatus.State.HELD);
    private static final SandboxStatus KEPT = status("stdio-00000000000b", SandboxStatus.State.STOPPED);

    private static SandboxStatus status(String name, SandboxStatus.State state) {
        SandboxAddress address = new SandboxAddress(new Owner("local", "user"), new SandboxName(name));
        return new SandboxStatus(
                address,
                state,
                Instant.EPOCH,
                Instant.EPOCH,
                Instant.EPOCH,
                Map.of(),
                0,
                List.of(),
                List.of(),
                Optional.empty());
    }

    @Test
    void aRealNameComesFirstThenTheRunningOneThenTheOnlyOne() {
        assertThat(storedName("default", List.of(RUNNING, status("default", SandboxStatus.State.PAUSED)), false))
                .isEqualTo("default");
        assertThat(storedName("default", List.of(KEPT, RUNNING), true)).isEqualTo("stdio-00000000000a");
        assertThat(storedName("default", List.of(KEPT), false)).isEqualTo("stdio-00000000000b");
        assertThat(storedName("other", List.of(RUNNING), false)).isEqualTo("other");
    }

    @Test
    void nothingIsGuessedAmongSeveralNorWhereKeptFilesWouldBeLost() {
        assertThatThrownBy(() -> storedName(
                        "default", List.of(RUNNING, status("stdio-00000000000c", SandboxStatus.State.HELD)), false))
                .hasMessageContaining("stdio-00000000000a (running), stdio-00000000000c (running)");
        assertThatThrownBy(() -> storedName("default", List.of(KEPT), true)).hasMessageContaining("stdio-00000000000b");
    }
}
