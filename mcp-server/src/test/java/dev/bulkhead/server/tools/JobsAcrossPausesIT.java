package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What a job's program and its caller see when the sandbox is paused, copied, restored or deleted under them. */
class JobsAcrossPausesIT extends SharedRig {
    @Override
    protected void configure() throws IOException {
        rig.policy("defaults: {limits: {memory: 512MiB}}");
    }

    private JsonNode act(String action, String... pairs) {
        return rig.ok(
                "sandbox",
                Stream.concat(Stream.of("action", action), Stream.of(pairs)).toArray());
    }

    private String background(String code, Object... pairs) {
        return rig.execute(
                        code,
                        Stream.concat(Stream.of("background", true), Stream.of(pairs))
                                .toArray())
                .structured()
                .path("job")
                .asText();
    }

    private CompletableFuture<Answer> callUnderWay(String then) {
        CompletableFuture<Answer> call = Rig.meanwhile(
                () -> rig.execute("rm -f go; touch started; until test -e go; do sleep 0.1; done; " + then));
        Rig.eventually(
                "the code runs",
                () -> rig.call("read_file", "path", "started").structured().has("content"));
        return call;
    }

    @Test
    void inputThatHasNotBeenReadArrivesWholeAndInOrderInTheOriginalAndInAFork() {
        String input = IntStream.range(0, 375_000).mapToObj("%07d\n"::formatted).collect(Collectors.joining());
        String job = background("until test -e go; do sleep 0.1; done; sha256sum >sum", "stdin", input);
        act("pause");
        rig.ok("job", "id", job, "action", "input", "input", "");
        act("snapshot", "snapshot", "s");
        act("fork", "to", "copy");

        for (String sandbox : List.of("default", "copy")) {
            assertThat(rig.out("touch go; until test -s sum; do sleep 0.1; done; cat sum", "sandbox", sandbox))
                    .startsWith(Hashes.of(input.getBytes(UTF_8)));
        }
    }

    @Test
    void aJobCanBeAskedForAndGivenInputWhileItsSandboxIsPausedAndCopied() {
        String job = background("cat");
        CompletableFuture<JsonNode> steps = Rig.meanwhile(() -> {
            act("snapshot", "snapshot", "s");
            act("pause");
            return act("fork", "to", "copy");
        });
        StringBuilder sent = new StringBuilder();
        StringBuilder echoed = new StringBuilder();
        for (int i = 0; !steps.isDone(); i++) {
            sent.append(i).append('\n');
            echoed.append(rig.ok("job", "id", job, "action", "input", "input", i + "\n")
                    .path("stdout")
                    .asText());
        }
        steps.join();
        for (JsonNode last = rig.ok("job", "id", job, "action", "input", "input", "");
                ;
                last = rig.ok("job", "id", job)) {
            echoed.append(last.path("stdout").asText());
            if (!last.has("job")) {
                break;
            }
        }
        assertThat(echoed).hasToString(sent.toString());
    }

    @Test
    void aCallUnderWayDoesNotNoticeASnapshot() {
        CompletableFuture<Answer> call = callUnderWay("echo done");
        act("snapshot", "snapshot", "s");
        rig.out("touch go");

        assertThat(rig.finish(call.join()).text()).startsWith("done\n[exit code 0]");
        assertThat(call.join().text()).doesNotContain("paused");
    }

    @Test
    void aCallThatIsEndedByARestoreOrADeletionIsToldSoAndARefusedRestoreEndsNothing() {
        rig.out("true");
        act("snapshot", "snapshot", "s");
        CompletableFuture<Answer> first = callUnderWay("true");
        assertThat(rig.refused("sandbox", "action", "restore", "snapshot", "none"))
                .contains("no snapshot");
        assertThat(act("status").path("jobs")).hasSize(1);
        act("restore", "snapshot", "s");
        assertThat(rig.finish(first.join()).text()).contains("because its sandbox was restored to the snapshot s");

        CompletableFuture<Answer> second = callUnderWay("true");
        act("delete");
        assertThat(rig.finish(second.join()).text()).contains("because its sandbox was deleted");
    }

    @Test
    void pausesAtOnceAllSayThatTheSandboxIsPaused() {
        rig.out("true");
        List<CompletableFuture<JsonNode>> pauses = Stream.generate(() -> Rig.meanwhile(() -> act("pause")))
                .limit(8)
                .toList();

        assertThat(pauses)
                .allSatisfy(
                        pause -> assertThat(pause.join().path("state").asText()).isEqualTo("paused"));
    }

    @Test
    void aCallThatWakesASandboxFullOfJobsIsRefusedAndNothingIsLost() {
        rig.out("X=41");
        List<String> jobs =
                Stream.generate(() -> background("read -r line")).limit(128).toList();
        act("pause");

        assertThat(rig.refused("execute", "code", "echo $X")).contains("A sandbox runs 128 calls and jobs");
        assertThat(act("status").path("jobs")).hasSize(128);
        rig.ok("job", "id", jobs.get(0), "action", "kill");
        assertThat(rig.execute("echo $((X + 1))").text()).isEqualTo("42\n[exit code 0]");
    }

    @Test
    void savedMemoryOutlastsVmsThatAreKilledAsTheyStart() {
        rig.out("X=41");
        act("pause");
        CompletableFuture<String> refusal = Rig.meanwhile(() -> rig.refused("execute", "code", "true"));
        killNewProcessesUntil(killed -> refusal.isDone());
        assertThat(refusal.join()).contains("still paused, and nothing is lost");

        CompletableFuture<Answer> retried = Rig.meanwhile(() -> rig.execute("echo $((X + 1))"));
        killNewProcessesUntil(killed -> killed > 0);
        assertThat(retried.join().text()).isEqualTo("42\n[exit code 0]");
    }

    /** The processes are those of this test's own server. */
    private void killNewProcessesUntil(IntPredicate done) {
        long deadline = System.nanoTime() + ServerProcess.PATIENCE.toNanos();
        for (int killed = 0; !done.test(killed); LockSupport.parkNanos(1_000_000)) {
            assertThat(deadline - System.nanoTime()).isPositive();
            for (ProcessHandle process : rig.processes()) {
                if (process.info().command().orElse("").contains("qemu-system") && process.destroyForcibly()) {
                    killed++;
                }
            }
        }
    }
}
