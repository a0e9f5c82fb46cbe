package dev.bulkhead.runtime.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.ByteSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryBudgetTest {
    private static final ByteSize GIB = ByteSize.parse("1GiB");

    @TempDir
    Path folder;

    private Policy policy;
    private final MemoryBudget budget = new MemoryBudget(() -> policy);
    /** The tenant of each VM that can be ended, oldest first. */
    private final List<String> idle = new ArrayList<>();

    @BeforeEach
    void limit() throws IOException {
        usePolicy("{lifecycle: {max-memory: 3GiB}, tenants: {small: {quotas: {memory: 1GiB}}}}");
        budget.setReclaimer(MemoryBudget.Loss.SERVER_MEMORY, tenant -> {
            Optional<String> ended = idle.stream()
                    .filter(owner -> tenant.orElse(owner).equals(owner))
                    .findFirst();
            ended.ifPresent(owner -> {
                idle.remove(owner);
                budget.release(owner, GIB);
            });
            return ended.isPresent();
        });
    }

    private void usePolicy(String yaml) throws IOException {
        policy = PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), yaml));
    }

    private void startIdle(String... tenants) {
        for (String tenant : tenants) {
            budget.reserve(tenant, GIB);
            idle.add(tenant);
        }
    }

    @Test
    void aFullServerEndsAnIdleVmAndRefusesWhenAllAreInUse() {
        startIdle("red", "blue");
        budget.reserve("red", GIB);
        budget.reserve("green", GIB);
        assertThat(idle).containsExactly("blue");

        budget.reserve("green", GIB);
        assertThatThrownBy(() -> budget.reserve("green", GIB))
                .hasMessageContaining("3GiB in all (lifecycle.max-memory)");
        budget.release("red", GIB);
        budget.reserve("green", GIB);
    }

    @Test
    void aTenantAtItsQuotaEndsOnlyItsOwn() {
        startIdle("red", "small");
        budget.reserve("small", GIB);

        assertThatThrownBy(() -> budget.reserve("small", GIB)).hasMessageContaining("1GiB in all (quotas.memory)");
        assertThat(idle).containsExactly("red");
    }

    @Test
    void aLowerLimitEndsAsManyIdleVmsAsItMust() throws IOException {
        startIdle("red", "blue", "blue");
        budget.enforce();
        assertThat(idle).hasSize(3);

        usePolicy("{lifecycle: {max-memory: 3GiB}, tenants: {blue: {quotas: {memory: 1GiB}}}}");
        budget.enforce();
        assertThat(idle).containsExactly("red", "blue");
        usePolicy("lifecycle: {max-memory: 1GiB}");
        budget.enforce();
        assertThat(idle).containsExactly("blue");
    }

    @Test
    void whatCostsLeastIsEndedFirst() {
        startIdle("red", "red");
        budget.reserve("blue", GIB);
        budget.setReclaimer(MemoryBudget.Loss.PROCESSES_AND_VARIABLES, tenant -> {
            throw new AssertionError("a cheaper one was left");
        });
        budget.setReclaimer(MemoryBudget.Loss.NOTHING, tenant -> {
            budget.release("blue", GIB);
            return true;
        });

        budget.reserve("green", GIB);

        assertThat(idle).hasSize(2);
    }
}
