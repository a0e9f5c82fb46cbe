package dev.bulkhead.server.state;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the same seeded random work twice: undisturbed, and with pauses, copies, reloads and restarts between its steps.
 * {@code bulkhead.thorough=true} tries more seeds and longer work, and {@code bulkhead.seed} names the first seed.
 */
class SameOutcomeIT {
    private static final boolean THOROUGH = Boolean.getBoolean("bulkhead.thorough");

    private enum Disturbance {
        PAUSE,
        SNAPSHOT,
        RESTORE,
        FORK,
        RELOAD,
        RESTART
    }

    /** One sandbox's run of the work. Its job reads nothing until the end, so that its input waits. */
    private static final class Run {
        final Rig rig;
        final List<String> outcomes = new ArrayList<>();
        final StringBuilder printed = new StringBuilder();
        String sandbox;
        String job = "";
        int changes;

        Run(Rig rig, String sandbox) {
            this.rig = rig;
            this.sandbox = sandbox;
        }

        void execute(String language, String code) {
            Answer answer = rig.finish(rig.execute(code, "language", language, "sandbox", sandbox));
            ObjectNode fields = answer.structured().deepCopy();
            assertThat(fields.path("exit_code").isInt()).as(answer.text()).isTrue();
            outcomes.add(code + " -> " + fields.retain("exit_code", "stdout", "stderr"));
        }

        void write(String name, String content) {
            outcomes.add("write -> "
                    + rig.call("write_file", "path", name, "content", content, "sandbox", sandbox)
                            .isError());
        }

        void take(JsonNode result) {
            printed.append(result.path("stdout").asText());
            job = result.path("job").asText();
            if (job.isEmpty()) {
                outcomes.add("job -> " + result.path("exit_code") + " " + printed);
            }
        }

        JsonNode act(String action, Object... pairs) {
            return rig.ok(
                    "sandbox",
                    Stream.concat(Stream.of("action", action, "sandbox", sandbox), Stream.of(pairs))
                            .toArray());
        }

        void disturb(Disturbance how) throws Exception {
            String name = "n" + ++changes;
            switch (how) {
                case PAUSE -> act("pause");
                case SNAPSHOT -> act("snapshot", "snapshot", name);
                case RESTORE -> {
                    act("snapshot", "snapshot", name);
                    act("restore", "snapshot", name);
                    job = act("resume").at("/jobs/0").asText();
                }
                case FORK -> {
                    act("fork", "to", name);
                    act("delete");
                    sandbox = name;
                    job = act("resume").at("/jobs/0").asText();
                }
                case RELOAD -> {
                    rig.policy(policy(name));
                    Rig.eventually(
                            "the policy is in force",
                            () -> rig.client().tools().toString().contains(name + ".test"));
                }
                case RESTART -> {
                    rig.stop();
                    rig.start();
                }
            }
        }
    }

    private static String policy(String host) {
        return "{defaults: {limits: {memory: 256MiB}}, tools: {execute: {egress: {allow: [" + host + ".test]}}}}";
    }

    static LongStream seeds() {
        long first = Long.getLong("bulkhead.seed", 1);
        return LongStream.range(first, first + (THOROUGH ? 5 : 1));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void workEndsTheSameWithAndWithoutThem(long seed) throws Exception {
        try (Rig rig = new Rig().policy(policy("first")).start()) {
            Random random = new Random(seed);
            List<Disturbance> disturbances = new ArrayList<>();
            for (int i = 0; i < (THOROUGH ? 4 : 1); i++) {
                disturbances.addAll(List.of(Disturbance.values()));
            }
            Collections.shuffle(disturbances, random);
            List<List<Consumer<Run>>> rounds = disturbances.stream()
                    .map(unused -> Stream.generate(() -> step(random)).limit(8).toList())
                    .toList();

            Run plain = begin(rig, "plain");
            rounds.forEach(round -> round.forEach(step -> step.accept(plain)));
            end(plain);
            plain.act("delete");
            Run disturbed = begin(rig, "disturbed");
            for (int i = 0; i < rounds.size(); i++) {
                rounds.get(i).forEach(step -> step.accept(disturbed));
                disturbed.disturb(disturbances.get(i));
            }
            end(disturbed);

            assertThat(disturbed.outcomes).hasSameSizeAs(plain.outcomes);
            for (int i = 0; i < plain.outcomes.size(); i++) {
                assertThat(disturbed.outcomes.get(i))
                        .as("step %d, with %s", i, disturbances)
                        .isEqualTo(plain.outcomes.get(i));
            }
            assertThat(plain.outcomes).last().asString().startsWith("job -> 7 ").contains("\u00e9");
        }
    }

    private static Run begin(Rig rig, String sandbox) {
        Run run = new Run(rig, sandbox);
        run.execute(
                "python",
                "import os; n = 0; log = open('/workspace/log', 'w+'); gone = open('/tmp/gone', 'w+'); os.remove('/tmp/gone')");
        // Half of a character waits in its output, and more than a pipe holds in its input.
        run.take(rig.execute(
                        "printf '\\xc3'; until test -e /tmp/go; do sleep 0.2; done; printf '\\xa9'; cksum; exit 7",
                        "background",
                        true,
                        "stdin",
                        "0123456789".repeat(150_000),
                        "sandbox",
                        sandbox)
                .structured());
        return run;
    }

    private static void end(Run run) {
        run.execute(
                "bash", "declare -p $(compgen -v v_); declare -f; umask; pwd; cat ~/own; cd /workspace; touch /tmp/go");
        run.execute(
                "bash",
                "find . -printf '%p %y %m %n %l\\n' | sort; find . -type f -printf '%p %s\\n' -name 't*' -printf '%T@\\n' | sort");
        run.execute("python", "log.seek(0); gone.seek(0); n, log.read(), gone.read()");
        for (run.take(run.rig.ok("job", "id", run.job, "action", "input", "input", "")); !run.job.isEmpty(); ) {
            run.take(run.rig.ok("job", "id", run.job));
        }
    }

    private static Consumer<Run> step(Random random) {
        int a = random.nextInt(3);
        int b = random.nextInt(3);
        int number = random.nextInt(1000);
        String mode = List.of("000", "300", "400", "555", "644", "1777").get(random.nextInt(6));
        List<String> shell = List.of(
                "v_%d+=%d; echo $v_%d".formatted(a, number, b),
                "f%d() { echo %d; }; f%d".formatted(a, number, b),
                "mkdir -p /workspace/d%d; cd /workspace/d%d; pwd".formatted(a, b),
                "echo %d >>/workspace/f%d; cat /workspace/f%d".formatted(number, a, b),
                "mkdir -p /workspace/m%d; chmod %s /workspace/m%d; stat -c %%a /workspace/m*".formatted(a, mode, a),
                "ln -f /workspace/f%d /workspace/h%d; ln -sfn f%d /workspace/s%d; cat /workspace/[hs]?"
                        .formatted(a, b, b, a),
                "mv /workspace/f%d /workspace/f%d; ls /workspace".formatted(a, b),
                "touch -d @%d.5 /workspace/t%d; stat -c '%%n %%y' /workspace/t?".formatted(number, a),
                "echo %d >>~/own; umask 0%d2; wc -l <~/own".formatted(number, a));
        return switch (random.nextInt(6)) {
            case 0 ->
                run -> run.execute(
                        "python",
                        "n += %d; print(n, file=log, flush=%s); print(n, file=gone); n"
                                .formatted(number, a == 0 ? "False" : "True"));
            case 1 -> run -> run.write("f" + a, "written " + number + "\n");
            default -> {
                String code = shell.get(random.nextInt(shell.size()));
                yield run -> run.execute("bash", code);
            }
        };
    }
}
