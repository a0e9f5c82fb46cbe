package dev.bulkhead.runtime.sandbox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.jobs.JobResult;
import dev.bulkhead.runtime.packages.InstallReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The files in a sandbox's folder, but for session.json and files.json, which have tests of their own. */
class SandboxFormatsTest {
    private static final String MANIFEST = """
            {"format": 1, "id": "i", "tenant": "red", "user": "one", "created": "2026-01-01T00:00:00.018915141Z",
             "lastUsed": "2026-01-02T00:00:00Z", "expires": "+1000000000-12-31T23:59:59.999999999Z", "epoch": 4,
             "live": true, "bytes": 9, "bytesInMounts": 5, "filesInMounts": 1, "templates": {"base": "abc"},
             "layers": ["def"], "installs": {"def": "pip: six"}, "notes": ["Hello."]}
            """;

    @TempDir
    Path folder;

    @Test
    void theManifest() throws IOException {
        Path file = JsonSamples.put(folder.resolve("sandbox.json"), MANIFEST);
        SandboxManifest manifest = SandboxManifest.read(folder);
        assertThat(manifest)
                .extracting("damaged", "owner", "expires", "epoch", "bytes", "installs")
                .containsExactly(Set.of(), new Owner("red", "one"), Instant.MAX, 4L, 9L, Map.of("def", "pip: six"));
        Files.delete(file);
        manifest.write(folder);
        JsonSamples.assertHolds(file, MANIFEST);
    }

    @Test
    void aManifestsDamagedFieldCostsNoOther() throws IOException {
        JsonSamples.put(
                folder.resolve("sandbox.json"),
                MANIFEST.replace("[\"def\"]", "7").replace("01-02", "soon"));
        SandboxManifest manifest = SandboxManifest.read(folder);
        assertThat(manifest.damaged).containsExactly("lastUsed", "layers");
        assertThat(manifest.templates).isEqualTo(Map.of("base", "abc"));
    }

    @Test
    void aPausedJobsUnreadInput() throws IOException {
        String sample = """
                {"format": 1, "job-1": ["b25l", "dHdv"]}
                """;
        JsonSamples.put(folder.resolve("input.json"), sample);
        JsonSamples.put(folder.resolve("session.json"), "{\"format\": 1, \"bench\": {}}");
        Map<String, List<byte[]>> input =
                SavedVm.read(folder).orElseThrow().executionState(folder).unreadInput();
        assertThat(input).containsOnlyKeys("job-1");
        assertThat(input.get("job-1")).containsExactly("one".getBytes(UTF_8), "two".getBytes(UTF_8));
        StoredJson.write(folder.resolve("again.json"), 1, new SavedVm.UnreadInput(input));
        JsonSamples.assertHolds(folder.resolve("again.json"), sample);
    }

    private JobResult readAndWriteAgain(String sample) throws IOException {
        JobResult result = JobResultFormat.read(JsonSamples.put(folder.resolve("job.json"), sample));
        Path again = folder.resolve("again.json");
        JobResultFormat.write(
                again,
                JobResultFormat.toRecord(result, UnaryOperator.identity()).orElseThrow());
        JsonSamples.assertHolds(again, sample);
        return result;
    }

    @Test
    void theResultOfCode() throws IOException {
        JobResult result = readAndWriteAgain("""
                {"format": 1, "kind": "code", "timedOut": true, "exitCode": 137, "signal": "SIGKILL",
                 "stdout": {"text": "one", "bytes": 9, "truncated": true, "lossy": false, "file": "/out"},
                 "stderr": {"text": "", "bytes": 0, "truncated": false, "lossy": true},
                 "images": ["iVBO"], "notes": ["Hello."]}
                """);
        assertThat(result)
                .isEqualTo(new JobResult.Reported(new ExecutionReport(
                        OptionalInt.of(137),
                        Optional.of("SIGKILL"),
                        true,
                        new ExecutionReport.Output("one", 9, true, false, Optional.of(GuestPath.parse("/out"))),
                        new ExecutionReport.Output("", 0, false, true, Optional.empty()),
                        List.of("iVBO"),
                        List.of("Hello."),
                        Optional.empty())));
    }

    @Test
    void theResultOfAnInstall() throws IOException {
        JobResult result = readAndWriteAgain("""
                {"format": 1, "kind": "install", "notes": [],
                 "items": [{"name": "six", "version": "1.0", "source": "bundled", "hash": ""}]}
                """);
        assertThat(result)
                .isEqualTo(new JobResult.Reported(new InstallReport(
                        List.of(new InstallReport.Item("six", "1.0", "bundled", "")), List.of(), Optional.empty())));
    }

    @Test
    void aJobsFault() throws IOException {
        JobResult result = readAndWriteAgain("""
                {"format": 1, "kind": "fault", "error": "VM_FAILED", "message": "It was lost."}
                """);
        assertThat(((JobResult.Failed) result).cause())
                .hasMessage("It was lost.")
                .isInstanceOfSatisfying(
                        Fault.class, fault -> assertThat(fault.code()).isEqualTo(Fault.Code.VM_FAILED));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{", "{'format':1}", "{'format':1,'kind':'other'}", "{'format':1,'kind':'fault','error':'X'}"})
    void aDamagedResultSaysSo(String content) throws IOException {
        JobResult result =
                JobResultFormat.read(JsonSamples.put(folder.resolve("job.json"), content.replace('\'', '"')));
        assertThat(((JobResult.Failed) result).cause()).hasMessageContaining("its result was damaged");
    }
}
