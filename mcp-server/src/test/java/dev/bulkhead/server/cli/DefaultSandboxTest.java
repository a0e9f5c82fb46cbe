package dev.bulkhead.server.cli;

import static dev.bulkhead.server.cli.DefaultSandbox.storedName;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Owner;
import dev.bulkhead.runtime.sandbox.Status;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class DefaultSandboxTest {
    private static final Status RUNNING = status("stdio-00000000000a", Status.State.HELD);
    private static final Status KEPT = status("stdio-00000000000b", Status.State.STOPPED);

    private static Status status(String name, Status.State state) {
        Address address = new Address(new Owner("local", "user"), new Name(name));
        return new Status(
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
        assertThat(storedName("default", List.of(RUNNING, status("default", Status.State.PAUSED)), false))
                .isEqualTo("default");
        assertThat(storedName("default", List.of(KEPT, RUNNING), true)).isEqualTo("stdio-00000000000a");
        assertThat(storedName("default", List.of(KEPT), false)).isEqualTo("stdio-00000000000b");
        assertThat(storedName("other", List.of(RUNNING), false)).isEqualTo("other");
    }

    @Test
    void nothingIsGuessedAmongSeveralNorWhereKeptFilesWouldBeLost() {
        assertThatThrownBy(() ->
                        storedName("default", List.of(RUNNING, status("stdio-00000000000c", Status.State.HELD)), false))
                .hasMessageContaining("stdio-00000000000a (running), stdio-00000000000c (running)");
        assertThatThrownBy(() -> storedName("default", List.of(KEPT), true)).hasMessageContaining("stdio-00000000000b");
    }
}
