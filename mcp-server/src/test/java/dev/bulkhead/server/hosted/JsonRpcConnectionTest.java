package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JsonRpcConnectionTest {
    private final List<String> sent = new ArrayList<>();
    private final JsonRpcConnection connection = new JsonRpcConnection(sent::add, () -> {}, () -> {});
    private final JsonRpcConnection.Pending request =
            connection.request("m", JsonRpcConnection.JSON.createObjectNode(), Optional.empty());

    private void print(String text) throws IOException {
        connection.write(text.getBytes(UTF_8));
    }

    @Test
    void aReplyIsFoundAmongRubbishAndAcrossWrites() throws IOException {
        print("banner\n\0\0\0{\n[]\n" + "[".repeat(5000) + "\n{\"id\":2,\"result\":{}}\n{\"id\":1}\n{\"id\":1,\"res");
        assertThat(request.reply()).isNotDone();
        print("ult\":{\"a\":1}}\r\n");
        assertThat(request.reply().join().at("/result/a").asInt()).isEqualTo(1);
        assertThat(connection.ended()).isNotDone();
    }

    @Test
    void tooMuchRubbishEndsItAndFailsWhatIsPendingOrComesLater() throws IOException {
        print("x\n".repeat(JsonRpcConnection.MAX_STRAY));
        assertThat(connection.ended()).isNotDone();
        print("{\"id\":1,\"method\":\"ping\"}\n");
        assertThat(connection.ended().join()).contains("no answer");
        assertThat(request.reply()).isCompletedExceptionally();
        assertThat(connection
                        .request("m", JsonRpcConnection.JSON.createObjectNode(), Optional.empty())
                        .reply())
                .isCompletedExceptionally();
    }

    @Test
    void aLineIsBounded() throws IOException {
        connection.write(new byte[JsonRpcConnection.MAX_LINE]);
        assertThat(connection.ended()).isNotDone();
        print("x");
        assertThat(connection.ended().join()).contains("more than 16 MiB");
    }

    @Test
    void aPingIsAnsweredAndOtherRequestsAreRefused() throws IOException {
        print(
                "{\"id\":1,\"method\":\"ping\"}\n{\"id\":\"a\",\"method\":\"roots/list\"}\n{\"id\":{},\"method\":\"ping\"}\n");
        assertThat(sent).hasSize(3);
        assertThat(sent.get(1)).contains("\"id\":1,\"result\":{}");
        assertThat(sent.get(2)).contains("\"id\":\"a\"", "-32601");
        assertThat(request.reply()).isNotDone();
    }

    @Test
    void restartsComeEverMoreSlowlyUntilACallIsAnswered() {
        RestartBackoff backoff = new RestartBackoff(Duration.ofSeconds(5));
        assertThat(IntStream.range(0, 6).mapToLong(failure -> {
                    backoff.failed(0);
                    return backoff.left(0).toSeconds();
                }))
                .containsExactly(0L, 1L, 2L, 4L, 5L, 5L);
        assertThat(backoff.left(Duration.ofSeconds(9).toNanos())).isZero();
        backoff.succeeded();
        assertThat(backoff.left(0)).isZero();
    }

    private boolean subscribe() {
        return connection.subscribeToTools(JsonRpcConnection.JSON.createObjectNode());
    }

    @Test
    void aSubscriptionIsRenewedWhenTheServerEndsItButNotWhenItIsRefused() throws IOException {
        assertThat(subscribe()).isTrue();
        assertThat(sent.get(1)).contains("subscriptions/listen", "\"notifications\":{\"toolsListChanged\":true}");
        assertThat(subscribe()).isFalse();
        assertThat(connection.inFlight()).as("it is no work of the server's").isEqualTo(1);

        print("{\"id\":2,\"result\":{}}\n");
        assertThat(subscribe()).isTrue();
        print("{\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":1}}\n");
        assertThat(subscribe()).isFalse();
        assertThat(request.reply()).isNotDone();
        print("{\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":3}}\n");
        assertThat(subscribe()).isTrue();

        print("{\"id\":4,\"error\":{\"code\":-32601}}\n");
        assertThat(subscribe()).isFalse();
    }
}
