package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostNamesTest {
    @ParameterizedTest
    @CsvSource({
        "localhost:7411, true",
        "LOCALHOST, true",
        "127.0.0.1:9000, true",
        "[::1]:7411, true",
        "[0:0:0:0:0:0:0:1], true",
        "mcp.corp.test:443, true",
        "192.0.2.7:7411, true",
        "192.0.2.8:7411, false",
        "localhost.other.test, false",
        "127.0.0.1.other.test, false",
        "localhost@other.test, false",
        "localhost:7411:1, false",
        "'', false"
    })
    void allowsLoopbackTheOperatorsNamesAndTheAddressThatWasReached(String host, boolean allowed) {
        assertThat(new HostNames(List.of("0.0.0.0", "MCP.corp.test")).allows(host, "192.0.2.7"))
                .isEqualTo(allowed);
    }

    @ParameterizedTest
    @CsvSource({
        "http://localhost:7411, true",
        "https://localhost:7411, true",
        "http://localhost:3000, false",
        "http://localhost:7411.other.test, false",
        "null, false"
    })
    void onlyTheServersOwnOriginIsTheSame(String origin, boolean same) {
        assertThat(HostNames.isSameOrigin(origin, "localhost:7411")).isEqualTo(same);
    }
}
