package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpHandler;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.fixtures.RegistryFixture;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class TenantDownloadsTest {
    @Test
    void aTenantAtItsLimitDelaysNeitherAnotherTenantNorItsOwnStoredFiles(@TempDir Path folder) throws Exception {
        Policy policy = PolicyLoader.builtIn();
        SSLContext tls = SSLContext.getDefault();
        CountDownLatch stalled = new CountDownLatch(Downloads.MOST_AT_ONCE);
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        try (PipRegistry server = new PipRegistry();
                Upstream upstream = new Upstream(
                        () -> new RegistryConnections(policy.network(), new SecretStore(policy, Map.of()), tls))) {
            KeyLocks locks = new KeyLocks();
            Downloads busy = new Downloads(new CacheStore(folder, "busy", 1 << 20), upstream, locks);
            Downloads quiet = new Downloads(new CacheStore(folder, "quiet", 1 << 20), upstream, locks);
            HttpHandler file = RegistryFixture.page("a/b", new byte[7]);
            server.serve("/wanted", file);
            List<CompletableFuture<Long>> waiting = new ArrayList<>();
            for (int i = 0; i < Downloads.MOST_AT_ONCE; i++) {
                String path = "slow" + i;
                server.serve("/" + path, exchange -> {
                    stalled.countDown();
                    released.join();
                    file.handle(exchange);
                });
                waiting.add(Threads.submit("tenant-downloads-test", () -> size(busy, server, path)));
            }
            stalled.await();
            CompletableFuture<Thread> asker = new CompletableFuture<>();
            CompletableFuture<Long> overLimit = Threads.submit("tenant-downloads-test", () -> {
                asker.complete(Thread.currentThread());
                return size(busy, server, "wanted");
            });
            while (asker.get().getState() != Thread.State.TIMED_WAITING) {
                Thread.onSpinWait();
            }

            assertThat(size(quiet, server, "wanted")).isEqualTo(7);
            assertThat(size(busy, server, "wanted")).isEqualTo(7);
            assertThat(overLimit).isNotDone();

            released.complete(true);
            waiting.add(overLimit);
            assertThat(waiting).map(CompletableFuture::join).containsOnly(7L);
            assertThat(server.requests()).containsOnlyOnce("/wanted");
        }
    }

    private static long size(Downloads downloads, PipRegistry server, String path) throws IOException {
        Registry registry = Registry.at(URI.create(server.origin()), false);
        try (FileChannel file =
                downloads.file(registry, registry.resolve(path), Optional.empty(), Downloads.Cap.INDEX, path)) {
            return file.size();
        }
    }
}
