package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class CallThreadsTest {
    private final Semaphore started = new Semaphore(0);

    private final Tool tool = new Tool() {
        @Override
        public ToolSpec spec() {
            return new ToolSpec("wait", "", "", Map.of(), true, false, true, false);
        }

        @Override
        public ToolResult call(ToolCall call) throws InterruptedException {
            if (call.arguments().containsKey("forever")) {
                started.release();
                new CountDownLatch(1).await();
            }
            return new ToolResult("done", Map.of(), List.of(), false);
        }
    };

    private Mono<ToolResult> call(CallThreads threads, String tenant, Map<String, Object> arguments) {
        return threads.call(tool, new ToolCall(new Caller(tenant, "user"), arguments, step -> {}));
    }

    private void fill(CallThreads threads, String tenant) throws InterruptedException {
        for (int i = 0; i < CallThreads.MAX_CALLS; i++) {
            var unused = call(threads, tenant, Map.of("forever", true)).toFuture();
        }
        started.acquire(CallThreads.MAX_CALLS);
    }

    @Test
    void aTenantAtItsBoundLeavesRoomForOthersUntilTheServerIsFull() throws InterruptedException {
        try (CallThreads threads = new CallThreads()) {
            fill(threads, "red");
            assertThat(call(threads, "red", Map.of()).block().text()).startsWith("Your tenant is already running 256");
            assertThat(call(threads, "blue", Map.of()).block().text()).isEqualTo("done");
            for (String tenant : List.of("a", "b", "c")) {
                fill(threads, tenant);
            }
            assertThat(call(threads, "blue", Map.of()).block().text()).startsWith("The server is already running 1024");
        }
    }
}
