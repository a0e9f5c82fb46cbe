package dev.bulkhead.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.TenantLimit.Bound;
import org.junit.jupiter.api.Test;

class TenantLimitTest {
    private final TenantLimit allowance = new TenantLimit(4, 6);

    @Test
    void aTenantAtItsBoundLeavesRoomForAnother() {
        assertThat(allowance.take("a", 4)).isEmpty();
        assertThat(allowance.take("a", 1)).contains(Bound.TENANT);
        assertThat(allowance.take("b", 2)).isEmpty();
    }

    @Test
    void aRefusalTakesNothingAndWhatIsGivenBackCanBeTakenAgain() {
        assertThat(allowance.take("a", 4)).isEmpty();
        assertThat(allowance.take("b", 3)).contains(Bound.SERVER);
        allowance.giveBack("a", 1);
        assertThat(allowance.take("b", 3)).isEmpty();
    }
}
