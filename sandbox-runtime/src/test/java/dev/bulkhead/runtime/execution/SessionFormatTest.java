package dev.bulkhead.runtime.execution;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.sandbox.store.SavedVm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A paused VM's session.json. Whatever changes here, the samples must still open. */
class SessionFormatTest {
    private static final String TODAY = """
            {"format": 1, "sandbox": "s", "machine": "m", "protocol": 2, "template": "base", "user": "SANDBOX",
             "sudo": true, "layers": 3, "checks": {"disk": "4096"},
             "bench": {
               "jobs": [{
                 "id": "job-2", "call": "call-1", "token": "t", "output": "job-1", "timeoutMillis": 9000,
                 "millisLeft": 8000, "group": "g", "language": "PYTHON", "lasting": true, "shell": "v",
                 "inputOpen": true, "inputSent": 7, "outputLimit": 64, "notes": ["Hello."],
                 "out": {"head": "b25lCg==", "tail": "dHdvCg==", "unreported": 8, "total": 20, "filed": 20,
                         "fileProblem": null, "line": "NTAl", "states": 1, "stateBytes": 3, "afterReturn": true,
                         "partlyPassed": false, "dropped": true},
                 "err": {"head": "", "tail": "", "unreported": 0, "total": 5, "filed": 2, "fileProblem": "it is full",
                         "line": "", "states": 0, "stateBytes": 0, "afterReturn": false, "partlyPassed": true,
                         "dropped": false}}],
               "interpreters": {"PYTHON": {"group": "g", "copied": true}},
               "variables": {"PYTHON": {"A": "1"}}, "tokens": {"t": ["g"]}, "shell": "declare -- X=41"}}
            """;
    private static final String FIRST_RELEASE = """
            {"format": 1, "sandbox": "s", "machine": "m", "protocol": 1, "template": "base", "user": "SANDBOX",
             "layers": 1,
             "bench": {
               "jobs": [{
                 "id": "job-1", "call": "call-1", "output": "job-1", "inputOpen": true, "millisLeft": 86399832,
                 "group": "g", "language": "BASH", "lasting": false, "shell": "v",
                 "stdout": "one", "stdoutBytes": 13, "stderr": "two", "stderrBytes": 3}],
               "interpreters": {}, "shell": "declare -- X=41"}}
            """;

    @TempDir
    Path folder;

    private SavedVm read(String sample) throws IOException {
        JsonSamples.put(folder.resolve("session.json"), sample);
        return SavedVm.read(folder).orElseThrow();
    }

    @Test
    void todaysFormIsReadAndWrittenWithTheSameFields() throws IOException {
        SavedVm saved = read(TODAY);
        assertThat(saved)
                .isEqualTo(new SavedVm(
                        "s", "m", 2, "base", "SANDBOX", true, 3, Map.of("disk", "4096"), saved.executions()));
        assertThat(saved.jobIds()).containsExactly("job-2");
        assertThat(saved.damagedFile(folder)).hasValue("disk");
        SavedExecutions executions = saved.executions();
        assertThat(executions.interpreters())
                .isEqualTo(Map.of(Language.PYTHON, new SavedExecutions.SavedInterpreter("g", true)));
        assertThat(executions.variables()).isEqualTo(Map.of(Language.PYTHON, Map.of("A", "1")));
        assertThat(executions.tokens()).isEqualTo(Map.of("t", Set.of("g")));
        SavedExecutions.SavedJob job = executions.jobs().get(0);
        assertThat(job)
                .isEqualTo(new SavedExecutions.SavedJob(
                        "job-2",
                        "call-1",
                        "t",
                        OptionalLong.of(9000),
                        8000,
                        "g",
                        Language.PYTHON,
                        true,
                        "v",
                        true,
                        7,
                        job.streams(),
                        List.of("Hello."),
                        Optional.empty(),
                        Optional.empty()));
        try (OutputCapture out = new OutputCapture(new OutputFolder(folder, ByteSize.parse("1MiB")), "out", 64)) {
            out.load(job.streams().out().orElseThrow());
            assertThat(out.take(64, true)).extracting("text", "totalBytes").containsExactly("one\ntwo\n50%", 20L);
        }

        StoredJson.write(folder.resolve("again.json"), 1, saved);
        JsonSamples.assertHolds(folder.resolve("again.json"), TODAY);
    }

    @Test
    void whatTheFirstReleaseDidNotStoreHasItsDefault() throws IOException {
        SavedVm saved = read(FIRST_RELEASE);
        SavedExecutions.SavedOutput output = new SavedExecutions.SavedOutput(
                "job-1", OptionalInt.empty(), Optional.empty(), Optional.empty(), "one", 13, "two", 3);
        SavedExecutions.SavedJob job = new SavedExecutions.SavedJob(
                "job-1",
                "call-1",
                "",
                OptionalLong.empty(),
                86399832,
                "g",
                Language.BASH,
                false,
                "v",
                true,
                0,
                output,
                List.of(),
                Optional.empty(),
                Optional.empty());
        SavedExecutions executions =
                new SavedExecutions(List.of(job), Map.of(), Map.of(), Map.of(), "declare -- X=41", Map.of());

        assertThat(saved).isEqualTo(new SavedVm("s", "m", 1, "base", "SANDBOX", false, 1, Map.of(), executions));
        assertThat(saved.executionState(folder).unreadInput()).isEmpty();
    }

    @Test
    void aFileWithoutItsExecutionsIsDamaged() throws IOException {
        JsonSamples.put(folder.resolve("session.json"), TODAY.replace("bench", "other"));
        assertThat(SavedVm.read(folder)).isEmpty();
    }
}
