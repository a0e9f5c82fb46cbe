package dev.bulkhead.runtime.audit;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TraceParentTest {
    private static final String IDS = "0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7";

    @ParameterizedTest
    @ValueSource(strings = {"00-" + IDS + "-81", "01-" + IDS + "-81-more"})
    void theFieldsOfThisVersionAreRead(String text) {
        assertThat(TraceParent.parse(text)).map(TraceParent::toString).contains("00-" + IDS + "-81");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "ff-" + IDS + "-01",
                "00-" + IDS + "-01-more",
                "00-" + IDS + "-01\n",
                "00-0AF7651916CD43DD8448EB211C80319C-00f067aa0ba902b7-01",
                "00-00000000000000000000000000000000-00f067aa0ba902b7-01",
                "00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01"
            })
    void aMalformedValueIsIgnored(String text) {
        assertThat(TraceParent.parse(text)).isEmpty();
    }
}
