package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.guest.GuestCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the wrapper in this host's bash, which is quick enough to compare many cases with one lasting shell. */
class ShellTest {
    private static final Map<String, String> DEFAULTS = Map.of("PATH", "/usr/bin:/bin");

    @TempDir
    private Path folder;

    private Shell shell;
    private final List<String> notes = new ArrayList<>();

    @BeforeEach
    void startFromAStateOfTheFirstVersion() {
        shell = new Shell("builtin cd -- " + folder + "\ndeclare -x PATH=\"/usr/bin:/bin\"\ndeclare -- OLD=\"kept\"\n");
    }

    private String call(String source) throws IOException, InterruptedException {
        CodeRequest code = new CodeRequest(
                source,
                Language.BASH,
                Optional.empty(),
                Optional.empty(),
                Duration.ofMinutes(1),
                false,
                Optional.empty());
        Shell.Launch launch =
                shell.launch(code, DEFAULTS, Map.of("TOKEN", "granted-value"), new PolicyVariables(Map.of()), 0);
        GuestCommand command = launch.command();
        Files.writeString(folder.resolve(".script"), command.script());
        // The reply goes through a pipe, as it does to the agent.
        String runner =
                "exec 4> >(cat >.reply); copier=$!; \"$@\" 3<.script; status=$?; exec 4>&-; wait $copier; exit $status";
        List<String> line = new ArrayList<>(List.of("/bin/bash", "-c", runner, "bash"));
        line.addAll(command.argv());
        Process process = start(line, command.environment());
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        int exitCode = process.waitFor();
        String reply = Files.readString(folder.resolve(".reply"));
        shell.conclude(
                launch.version(),
                true,
                exitCode,
                reply.substring(0, reply.indexOf('\0') + 1).replace("\0", ""),
                notes::add);
        // As over a pause.
        shell = new Shell(shell.state());
        return output;
    }

    private Process start(List<String> line, Map<String, String> environment) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(line).directory(folder.toFile()).redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().putAll(environment);
        return builder.start();
    }

    /** Each is what sets something up, and what shows it. */
    static Stream<List<String>> setUps() {
        return Stream.of(
                List.of("shopt -s extglob\nf() { case $1 in +([0-9])) echo number;; *) echo no;; esac; }", "f 42"),
                List.of("shopt -s nullglob globstar nocasematch; shopt -u sourcepath", "echo none*; echo $BASHOPTS"),
                List.of("set -o pipefail -uCf +B", "false | true; echo $? * {a,b} $SHELLOPTS"),
                List.of("set -a", "X=1; env | grep -E '^(X|__bh)'"),
                List.of("my-f() { echo f; }; set -o posix", "my-f; shopt -p; shopt -op"),
                List.of("alias say='echo \"it'\\''s\"' echo='echo aliased'\nf() { echo once; }", "say; f"),
                List.of("trap 'echo caught' USR1; trap '' HUP", "kill -USR1 $$; kill -HUP $$; echo on"),
                List.of("trap 'echo failed' ERR", "false; echo between; false"),
                List.of("trap 'echo failed' ERR; trap - ERR", "false; echo quiet"),
                List.of("trap 'echo \"> $BASH_COMMAND\"' DEBUG", "true one"),
                List.of("umask 077; ulimit -n 100 -s 4096; ulimit -Sf 50", "umask; ulimit -Sa"),
                List.of(
                        "declare -i n; declare -A map; declare -l low; declare -x later",
                        "n=2+3 map[k]=v low=UP later=1; declare -p n map low later"),
                List.of(
                        "declare -r R=1; declare -n ref=list; list=(a 'b c'); f() { :; }; readonly -f f; export -f f",
                        "declare -p R ref; echo ${ref[1]}; declare -F f; declare -Fr; bash -c f"),
                List.of("IFS=,; PS4='at '", "list=a,b; printf '<%s>' $list \"$PS4\""),
                List.of("unset IFS TERM", "echo ${IFS-gone} ${TERM-gone}"),
                List.of("A=$'x\\ndeclare -- UID=\"\\'\\\\'; B='é \"$`'", "printf '%q\\n' \"$A\" \"$B\""),
                List.of("set -- 'a b' '' $'c\\n'", "printf '<%s>' \"$@\""),
                List.of("pushd /usr >/dev/null; pushd /etc >/dev/null", "dirs; cd -; popd"));
    }

    @ParameterizedTest
    @MethodSource("setUps")
    void whatACallSetsUpMeansInLaterCallsWhatItWouldInOneShell(List<String> codes) throws Exception {
        String script = "shopt -s expand_aliases\n" + codes.get(0) + "\n{ echo START; } 2>&1\n" + codes.get(1);
        Process one = start(List.of("/bin/bash", "-c", script), Map.of("PATH", "/usr/bin:/bin", "LANG", "C.UTF-8"));
        String expected = new String(one.getInputStream().readAllBytes(), UTF_8);

        call(codes.get(0));
        call(":");
        assertThat(call(codes.get(1))).isNotEmpty().isEqualTo(expected.substring(expected.lastIndexOf("START\n") + 6));
        assertThat(notes).isEmpty();
    }

    @Test
    void aCallThatChangesNothingLeavesTheSameStateAndNoGrantedValueIsInIt() throws Exception {
        call("A=1; set -u; alias a=b; trap : INT; ulimit -n 100; readonly TOKEN");
        String state = shell.state();
        assertThat(call("echo $OLD $TOKEN")).isEqualTo("kept granted-value\n");
        assertThat(shell.state()).isEqualTo(state).doesNotContain("granted-value");
    }

    @Test
    void tracingShowsOnlyTheCode() throws Exception {
        assertThat(call("set -x")).isEmpty();
        assertThat(call("true one")).matches("\\++ true one\n");
        assertThat(call("exit 3")).matches("\\++ exit 3\n");
    }

    @Test
    void strictModeEndsWithTheCallThatSetsIt() throws Exception {
        call("set -euxo pipefail; trap 'exit 9' ERR; A=kept");
        assertThat(call("false; false | true; echo $? $A $UNSET")).isEqualTo("0 kept\n");
    }

    @Test
    void anExitTrapRunsOnceAndALostStateIsToldOf() throws Exception {
        assertThat(call("trap 'echo bye' EXIT; A=1")).isEqualTo("bye\n");
        assertThat(call("echo $A")).isEqualTo("1\n");
        assertThat(notes).isEmpty();
        assertThat(call("set -e; trap 'echo bye' EXIT; A=2; false && true")).isEqualTo("bye\n");
        assertThat(notes).singleElement().asString().contains("not kept");
    }

    @Test
    void anExitInAFunctionKeepsTheGlobalsAndNotItsLocals() throws Exception {
        call("G=global; declare -A M=([k]=v) E=() U; L=(); trap 'echo failed' ERR; set -- one");
        call("die() { local IFS=, G=inner only=1; exit 1; }; main() { local G=outer; die two; }; main");
        assertThat(call("echo $G ${only-none} ${#IFS} $1; declare -p M E U L; false"))
                .isEqualTo(
                        "global none 3 one\ndeclare -A M=([k]=\"v\" )\ndeclare -A E=()\ndeclare -A U\ndeclare -a L=()\nfailed\n");
    }

    @Test
    void noLimitLocksLaterCallsOut() throws Exception {
        for (int files = 8; files < 22; files++) {
            call("ulimit -n " + files);
            assertThat(call("ulimit -n 200; ulimit -n")).as("after " + files).isEqualTo("200\n");
        }
    }

    @Test
    void noLimitOnMemoryOrFilesLocksLaterCallsOut() throws Exception {
        for (String limit : List.of("-v", "-d", "-f", "-t")) {
            call("ulimit " + limit + " 1");
            assertThat(call("ulimit " + limit + " unlimited; /bin/echo ran"))
                    .as(limit)
                    .isEqualTo("ran\n");
        }
    }

    @Test
    void codeIsNotRunOnceIfItsFolderIsGone() throws Exception {
        call("mkdir gone; cd gone; rmdir \"$PWD\"");
        assertThat(call("echo ran")).isEmpty();
        assertThat(notes).singleElement().asString().contains(folder + "/gone is gone", "starts in /workspace");
    }

    @Test
    void aValueOfSeveralLinesFromAnOlderBashIsKeptOrDroppedWhole() {
        String variables = "declare -- A=\"x\ndeclare -- UID=\\\"\"\ndeclare -x TOKEN=\"a\nb\"\n";
        String reply = String.join(ShellState.BREAK, "", "", "", "TOKEN", "builtin cd -- /", variables, "");
        assertThat(ShellState.ofReply(reply).orElseThrow().definitions())
                .endsWith("\ndeclare -- A=\"x\ndeclare -- UID=\\\"\"\n");
    }
}
