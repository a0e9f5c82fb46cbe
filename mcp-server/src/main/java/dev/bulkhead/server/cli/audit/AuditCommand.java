package dev.bulkhead.server.cli.audit;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditVerifier;
import dev.bulkhead.runtime.audit.VerificationResult;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "audit",
        description = "Shows, verifies and exports the audit log.",
        subcommands = {AuditShowCommand.class, AuditExportCommand.class})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class AuditCommand {
    @Spec
    private CommandSpec spec;

    @Command(name = "verify", description = "Checks the chain and its signatures, and ends with 1 if they do not hold.")
    int verify(
            @Mixin CommonFlags flags,
            @Mixin JsonFlag json,
            @Option(
                            names = "--checkpoint",
                            paramLabel = "FILE",
                            description = "What 'audit checkpoint' printed earlier. May be repeated.")
                    @Nullable
                    List<Path> checkpoints)
            throws IOException {
        VerificationResult verdict =
                AuditVerifier.verify(flags.stateDir(), checkpoints == null ? List.of() : checkpoints);
        json.print(out(), text(verdict, checkpoints != null), fields(verdict));
        return verdict.intact() ? 0 : 1;
    }

    @Command(
            name = "checkpoint",
            description = "Signs the log as it stands, and prints that record with the public key. Keep it elsewhere.")
    void checkpoint(@Mixin CommonFlags flags, @Mixin JsonFlag json) throws IOException {
        try (AuditLog log = log(flags)) {
            out().println(log.checkpoint());
        }
        if (out().checkError()) {
            throw new Fault(Fault.Code.STORAGE_FAILED, "The checkpoint could not be written to the output.");
        }
    }

    @Command(name = "prune", description = "Removes old files now, whatever retention their writers asked for.")
    void prune(
            @Mixin CommonFlags flags,
            @Mixin JsonFlag json,
            @Option(
                            names = "--older-than",
                            paramLabel = "AGE",
                            required = true,
                            description = "The age of a file's last record, as in 30d.")
                    String age)
            throws IOException {
        try (AuditLog log = log(flags)) {
            int removed = log.prune(duration("--older-than", age));
            json.print(out(), "Removed " + count(removed, "file") + ".", Map.of("removed_files", removed));
        }
    }

    static Duration duration(String flag, String text) {
        try {
            return Durations.parse(text);
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, flag + ": " + e.getMessage(), e);
        }
    }

    static String count(long number, String thing) {
        return number + " " + thing + (number == 1 ? "" : "s");
    }

    private static AuditLog log(CommonFlags flags) {
        AuditSettings settings = flags.policy().operations().audit();
        return new AuditLog(flags.stateDir(), () -> settings);
    }

    private static String text(VerificationResult verdict, boolean anchored) {
        List<String> lines = new ArrayList<>();
        lines.add((verdict.intact()
                        ? "The log is intact: "
                        : "The log is NOT intact: " + count(verdict.problemCount(), "problem") + " in ")
                + count(verdict.records(), "record") + " (" + verdict.firstSeq() + " to " + verdict.lastSeq() + ") in "
                + count(verdict.files(), "file") + ".");
        verdict.problems().forEach(problem -> lines.add("Problem: " + text(problem)));
        if (verdict.problemCount() > verdict.problems().size()) {
            lines.add("And " + (verdict.problemCount() - verdict.problems().size()) + " more.");
        }
        verdict.notes().forEach(note -> lines.add("Note: " + text(note)));
        if (verdict.removedThrough() > 0) {
            lines.add("Retention removed the records up to " + verdict.removedThrough() + ".");
        }
        if (verdict.intact()) {
            lines.add(
                    verdict.signedThrough() == 0
                            ? "No record is signed yet."
                            : "Signed through record " + verdict.signedThrough() + " by the key "
                                    + verdict.publicKey());
            lines.add(
                    anchored
                            ? "It agrees with the exported checkpoints."
                            : "Without --checkpoint, a cut end or a rewrite by someone who has the key can go unseen.");
        }
        return String.join("\n", lines);
    }

    private static String text(VerificationResult.Finding finding) {
        return (finding.file().isEmpty() ? "" : finding.file() + ", line " + finding.line() + ": ") + finding.message()
                + ".";
    }

    private static Map<String, Object> fields(VerificationResult verdict) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("intact", verdict.intact());
        fields.put("records", verdict.records());
        fields.put("files", verdict.files());
        fields.put("first_seq", verdict.firstSeq());
        fields.put("last_seq", verdict.lastSeq());
        fields.put("signed_through", verdict.signedThrough());
        fields.put("removed_through", verdict.removedThrough());
        fields.put("public_key", verdict.publicKey());
        fields.put("problem_count", verdict.problemCount());
        fields.put("problems", verdict.problems());
        fields.put("notes", verdict.notes());
        return fields;
    }

    private PrintWriter out() {
        return spec.commandLine().getOut();
    }
}
