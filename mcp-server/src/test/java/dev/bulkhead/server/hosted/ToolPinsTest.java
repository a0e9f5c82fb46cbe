package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ToolPinsTest {
    private static final Map<String, JsonNode> ACCEPTED = Map.of("t", TextNode.valueOf("as accepted"));
    private static final Map<String, JsonNode> CHANGED = Map.of("t", TextNode.valueOf("changed"));
    private static final ToolPins RED_CHANGED = new ToolPins("p", ACCEPTED, ACCEPTED).after("p", "red", CHANGED);

    @Test
    void oneTenantsChangeConcernsNoOtherAndOutlastsTheirCalls() {
        assertThat(RED_CHANGED.concerns("red")).isTrue();
        assertThat(RED_CHANGED.concerns("blue")).isFalse();
        assertThat(RED_CHANGED.after("p", "blue", ACCEPTED)).isEqualTo(RED_CHANGED);
        assertThat(RED_CHANGED.after("p", "red", ACCEPTED).changes(tool -> true))
                .isEmpty();
    }

    @Test
    void aChangeConcernsEachTenantThatMeetsItAndAllIfAFreshInstanceShowsIt() {
        assertThat(RED_CHANGED.after("p", "blue", CHANGED).seenBy()).containsOnly("red", "blue");
        assertThat(RED_CHANGED.after("p", ToolPins.EVERYONE, CHANGED).concerns("blue"))
                .isTrue();
        assertThat(RED_CHANGED.after("another", "red", CHANGED).concerns("blue"))
                .isTrue();
    }
}
