package dev.bulkhead.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** Many tenants' calls over HTTP, in rounds between which the server is measured, and then more than it takes. */
final class Load {
    private static final int ROUNDS = 4;
    private static final int AT_ONCE = 8;
    private static final int TENANTS_MOST_CALLS = 256;
    private static final int EXCESS = 32;

    private Load() {}

    static void run(int tenants, int sandboxes, int calls, long seed) throws Exception {
        Random random = new Random(seed);
        try (Rig rig = new Rig()) {
            // A sandbox has up to three VMs, so about half of them must be paused to make room.
            rig.policy("""
                            defaults: {limits: {memory: 256MiB}}
                            lifecycle: {max-memory: %dMiB, max-sandboxes: %d}
                            """.formatted(256 * Math.max(4 * AT_ONCE, sandboxes * 3 / 2), sandboxes))
                    .start(Transport.HTTP);
            List<TestClient> clients = new ArrayList<>();
            for (int tenant = 0; tenant < tenants; tenant++) {
                clients.add(connect(rig, "tenant-" + tenant));
            }
            List<SoakClient> visitors = new ArrayList<>();
            for (int i = 0; i < sandboxes; i++) {
                // Every tenant uses the same names.
                visitors.add(new SoakClient(
                        clients.get(i % tenants), "tenant-" + i % tenants, "box-" + i / tenants, random.nextLong()));
            }

            List<Footprint> footprints = new ArrayList<>();
            for (int round = 1; round <= ROUNDS; round++) {
                int due = (int) Math.ceil((double) calls * round / ROUNDS / sandboxes);
                Collections.shuffle(visitors, random);
                forEach(visitors, visitor -> visitor.visitUntil(due));
                int made = visitors.stream().mapToInt(SoakClient::calls).sum();
                forEach(visitors, SoakClient::pause);
                footprints.add(Footprint.of(rig.server()));
                Soak.say(
                        "%d calls to %d sandboxes of %d tenants: %s",
                        made, sandboxes, tenants, footprints.get(round - 1));
            }
            footprints.get(ROUNDS - 1).assertNoLargerThan(footprints.get(0));

            overload(rig);
            forEach(visitors, SoakClient::delete);
            clients.forEach(TestClient::close);
            Faults.assertCleanEnd(rig);
        }
    }

    private static TestClient connect(Rig rig, String tenant) throws Exception {
        return rig.server()
                .connectAs(new TokenStore(rig.state, InstantSource.system())
                        .create(new Caller(tenant, "soak"), Role.USER, Optional.empty(), event -> {})
                        .value());
    }

    private static void forEach(List<SoakClient> visitors, Consumer<SoakClient> action) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(AT_ONCE);
        try {
            CompletionService<Object> ended = new ExecutorCompletionService<>(threads);
            for (SoakClient visitor : visitors) {
                var unused = ended.submit(() -> action.accept(visitor), visitor);
            }
            for (int i = 0; i < visitors.size(); i++) {
                ended.take().get();
            }
        } finally {
            threads.shutdownNow();
        }
    }

    /** The calls that get a place wait for a job, so the first answers must be the refusals of the others. */
    private static void overload(Rig rig) throws Exception {
        String job = rig.ok("execute", "code", "sleep 600", "background", true)
                .path("job")
                .asText();
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            CompletionService<Answer> answers = new ExecutorCompletionService<>(threads);
            Callable<Answer> wait = () -> rig.client().call("job", Map.of("id", job));
            for (int i = 0; i < TENANTS_MOST_CALLS + EXCESS; i++) {
                var unused = answers.submit(wait);
            }
            for (int i = 0; i < EXCESS; i++) {
                assertThat(answers.take().get().text()).contains("already running");
            }
            long start = System.nanoTime();
            assertThat(rig.execute("true").text()).contains("already running");
            Soak.say(
                    "With %d calls open, another was refused in %d ms",
                    TENANTS_MOST_CALLS, (System.nanoTime() - start) / 1_000_000);
        } finally {
            threads.shutdownNow();
        }
        Rig.eventually(
                "the server takes calls again", () -> !rig.execute("true").isError());
    }
}
