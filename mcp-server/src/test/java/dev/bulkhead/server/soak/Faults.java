package dev.bulkhead.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Causes one fault in the middle of each piece of work, and then checks that nothing acknowledged is lost. */
final class Faults {
    private enum Work {
        WRITE,
        APPEND,
        INSTALL,
        PAUSE,
        SNAPSHOT
    }

    private enum Harm {
        KILLED_VM,
        FROZEN_VM,
        KILLED_SERVER,
        DROPPED_CLIENT,
        FULL_DISK
    }

    private record Trial(Work work, Harm harm) {}

    private final Rig rig;
    private final PipRegistry registry;
    private final SmallDisk disk;
    private final Random random;
    /** How long each kind of work takes here, so that most faults fall inside it on any machine. */
    private final Map<Work, Long> nanos = new EnumMap<>(Work.class);

    private AcknowledgedWork ledger = new AcknowledgedWork();
    private Optional<String> snapshot = Optional.empty();
    private int serial;
    private int late;

    private Faults(Rig rig, PipRegistry registry, SmallDisk disk, long seed) {
        this.rig = rig;
        this.registry = registry;
        this.disk = disk;
        random = new Random(seed);
    }

    static void run(Path smallDisk, int faults, long seed) throws Exception {
        SmallDisk disk = new SmallDisk(smallDisk);
        try (Rig rig = new Rig();
                PipRegistry registry = new PipRegistry()) {
            Files.createSymbolicLink(rig.state, Files.createDirectory(smallDisk.resolve("state")));
            rig.policy("""
                            defaults: {limits: {memory: 256MiB}}
                            tools: {install_package: {limits: {memory: 256MiB, timeout: 1m}}}
                            packages: {pip: {registry: "%s"}}
                            """.formatted(registry.url())).start(Transport.HTTP);
            new Faults(rig, registry, disk, seed).cause(faults);
            assertCleanEnd(rig);
        }
    }

    /** No VM and no file is left, and the audit log verifies. */
    static void assertCleanEnd(Rig rig) throws Exception {
        rig.deleteAll();
        rig.stop();
        Rig.Ran verified = rig.command("audit", "verify");
        assertThat(verified.exitCode()).as(verified.out() + verified.err()).isZero();
        Soak.say("Nothing is left. %s", verified.out().lines().findFirst().orElse(""));
    }

    /** Goes through every pair of work and harm before any comes again, with a new sandbox each time round. */
    private void cause(int faults) throws Exception {
        List<Trial> trials = new ArrayList<>();
        for (Work work : Work.values()) {
            for (Harm harm : Harm.values()) {
                trials.add(new Trial(work, harm));
            }
        }
        for (int i = 0; i < faults; i++) {
            if (i % trials.size() == 0) {
                Collections.shuffle(trials, random);
                begin();
            }
            Trial trial = trials.get(i % trials.size());
            String outcome = attempt(trial.work(), trial.harm());
            Soak.say("%d. %s in %s: %s", i + 1, trial.harm(), trial.work(), outcome);
            check(trial.work());
        }
        Soak.say("%d faults came before their work's answer, and %d just after", faults - late, late);
    }

    private void begin() throws IOException {
        rig.deleteAll();
        ledger = new AcknowledgedWork();
        for (Work work :
                List.of(Work.WRITE, Work.APPEND, Work.INSTALL, Work.PAUSE, Work.SNAPSHOT, Work.WRITE, Work.APPEND)) {
            Supplier<Answer> call = prepare(work);
            long start = System.nanoTime();
            Answer answer = call.get();
            nanos.put(work, System.nanoTime() - start);
            assertThat(acknowledges(answer)).as(answer.text()).isTrue();
            check(work);
        }
    }

    private static boolean acknowledges(Answer answer) {
        return !answer.isError() && answer.structured().path("exit_code").asInt(0) == 0;
    }

    /** Returns the work's call, which keeps the ledger. */
    private Supplier<Answer> prepare(Work work) throws IOException {
        String word = "soak_" + ++serial;
        return switch (work) {
            case WRITE -> {
                String content = word.repeat(1 + random.nextInt(300_000));
                ledger.wrote(content, false);
                yield noting(
                        () -> rig.call("write_file", "path", "file", "content", content),
                        () -> ledger.wrote(content, true));
            }
            case APPEND ->
                noting(
                        () -> rig.execute(
                                "head -c 2M /dev/zero >filler && printf '\\n" + word + "\\n' >>log",
                                "timeout_seconds",
                                20),
                        () -> ledger.appended(word));
            case INSTALL -> {
                String name = word.replace('_', '-');
                registry.add(FixturePackage.of(name, "1.0"));
                yield noting(() -> rig.call("install_package", "packages", name), () -> ledger.installed(word));
            }
            case PAUSE -> () -> rig.call("sandbox", "action", "pause");
            case SNAPSHOT ->
                noting(
                        () -> rig.call("sandbox", "action", "snapshot", "snapshot", word),
                        () -> snapshot = Optional.of(word));
        };
    }

    private Supplier<Answer> noting(Supplier<Answer> call, Runnable ifAcknowledged) {
        return () -> {
            Answer answer = rig.finish(call.get());
            if (acknowledges(answer)) {
                ifAcknowledged.run();
            }
            return answer;
        };
    }

    private String attempt(Work work, Harm harm) throws Exception {
        Supplier<Answer> call = prepare(work);
        long delay = (long) (random.nextDouble() * nanos.get(work));
        boolean forGood = random.nextInt(4) == 0;
        if (harm == Harm.FULL_DISK) {
            // Filling takes longer than most work, so all but the last of it comes first.
            disk.fill(random.nextInt(32 << 20));
        }
        CompletableFuture<Answer> answer = new CompletableFuture<>();
        Thread client = new Thread(() -> {
            try {
                answer.complete(call.get());
            } catch (RuntimeException e) {
                answer.completeExceptionally(e);
            }
        });
        long start = System.nanoTime();
        client.start();
        TimeUnit.NANOSECONDS.timedJoin(client, delay);
        if (answer.isDone()) {
            // The next one comes sooner.
            nanos.put(work, Math.min(nanos.get(work), System.nanoTime() - start));
            late++;
        }

        switch (harm) {
            case KILLED_VM -> vms().forEach(ProcessHandle::destroyForcibly);
            case FROZEN_VM -> {
                List<ProcessHandle> frozen = vms();
                signal("STOP", frozen);
                client.join(forGood ? 2 * ServerProcess.PATIENCE.toMillis() : 2000);
                assertThat(forGood && client.isAlive())
                        .as("%s waits on for a frozen VM", work)
                        .isFalse();
                signal("CONT", frozen);
            }
            case KILLED_SERVER -> {
                List<ProcessHandle> children = rig.processes();
                rig.server().kill();
                Rig.awaitGone(children);
                assertThat(rig.server().stderr().awaitEnd()).doesNotContain("\tat dev.bulkhead");
            }
            case DROPPED_CLIENT -> client.interrupt();
            case FULL_DISK -> disk.fill(0);
        }
        client.join(2 * ServerProcess.PATIENCE.toMillis());
        assertThat(answer).as("%s after %s", work, harm).isDone();
        disk.free();
        if (harm == Harm.KILLED_SERVER) {
            rig.client().close();
            rig.start(Transport.HTTP);
        }
        if (answer.isCompletedExceptionally() && (harm == Harm.KILLED_SERVER || harm == Harm.DROPPED_CLIENT)) {
            return "no answer";
        }
        return acknowledges(answer.get()) ? "acknowledged" : answer.get().text().replace('\n', ' ');
    }

    private List<ProcessHandle> vms() {
        return rig.processes().stream()
                .filter(process -> process.info().command().orElse("").contains("qemu-system"))
                .toList();
    }

    private static void signal(String name, List<ProcessHandle> processes) throws IOException, InterruptedException {
        for (ProcessHandle process : processes) {
            if (process.isAlive()) {
                new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                        .start()
                        .waitFor();
            }
        }
    }

    /** A snapshot without an answer may be missing, but any that is listed must be whole. */
    private void check(Work work) {
        ledger.check(rig, "default");
        if (work == Work.SNAPSHOT) {
            List<String> listed =
                    rig.ok("sandbox", "action", "list").path("snapshots").findValuesAsText("snapshot");
            snapshot.ifPresent(name -> assertThat(listed).contains(name));
            snapshot = Optional.empty();
            for (String name : listed) {
                rig.ok("sandbox", "action", "fork", "snapshot", name, "to", "copy");
                ledger.check(rig, "copy");
                rig.ok("sandbox", "action", "delete", "sandbox", "copy");
                rig.ok("sandbox", "action", "delete_snapshot", "snapshot", name);
            }
        }
    }
}
