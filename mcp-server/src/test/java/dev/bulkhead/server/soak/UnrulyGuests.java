package dev.bulkhead.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Root in a real VM misuses that VM's own channel, while a neighbour goes on with its work. */
final class UnrulyGuests {
    /** Each function of unruly.py, and a pattern for the reason that its VM is lost. */
    private static final Map<String, String> REASONS = Map.of(
            "rubbish", "broke the channel's rules",
            "flood_streams", "broke the channel's rules",
            "flood_unread", "stopped reading its channel|did not (answer|stop)",
            "flood_nobody", "did not (answer|stop)",
            "stall", "did not (answer|stop)");

    private UnrulyGuests() {}

    static void run(long seed) throws Exception {
        try (Rig rig = new Rig()) {
            rig.policy("defaults: {user: root, limits: {memory: 256MiB}}").start(Transport.HTTP);
            SoakClient neighbour = new SoakClient(rig.client(), "default", "neighbour", seed);
            neighbour.visitUntil(30);
            neighbour.pause();
            Footprint before = Footprint.of(rig.server());

            List<CompletableFuture<Void>> guests = REASONS.keySet().stream()
                    .map(name -> CompletableFuture.runAsync(
                            () -> misbehave(rig, name, seed), task -> new Thread(task).start()))
                    .toList();
            CompletableFuture<Void> all = CompletableFuture.allOf(guests.toArray(CompletableFuture[]::new));
            while (!all.isDone()) {
                neighbour.visitUntil(neighbour.calls() + 1);
            }
            all.get();

            neighbour.pause();
            Footprint after = Footprint.of(rig.server());
            Soak.say("The neighbour made %d calls. Before: %s. After: %s", neighbour.calls(), before, after);
            after.assertNoLargerThan(before);
            Faults.assertCleanEnd(rig);
        }
    }

    private static void misbehave(Rig rig, String name, long seed) {
        rig.out(Resources.text(UnrulyGuests.class, "unruly.py"), "sandbox", name, "language", "python");
        rig.out("echo kept >file", "sandbox", name);
        ProcessHandle vm = rig.vm(name, "execute");
        Answer answer = rig.finish(rig.execute(
                "random.seed(%d); %s()".formatted(seed, name),
                "sandbox",
                name,
                "language",
                "python",
                "timeout_seconds",
                20));
        Soak.say("%s: %s", name, answer.text());
        assertThat(answer.text()).containsPattern(REASONS.get(name));
        Rig.awaitGone(List.of(vm));
        assertThat(rig.out("cat file", "sandbox", name)).isEqualTo("kept");
        rig.ok("sandbox", "action", "delete", "sandbox", name);
    }
}
