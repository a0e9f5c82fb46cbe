package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.JobResult;
import dev.bulkhead.runtime.sandbox.store.JobResultFormat;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.secrets.Redaction;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Keeps how each job ended in the audit log and with its sandbox, where any later server finds it. */
final class JobResults {
    private static final System.Logger LOG = System.getLogger(JobResults.class.getName());
    private static final int MAX_FILES = 1024;
    private static final long MAX_BYTES = 64L << 20;
    private static final Pattern ID = Pattern.compile("job-[0-9a-f]{16}");

    private final AuditTrail trail;
    private final Function<String, Redaction> redactionOfTenant;
    private final SandboxStore store;

    JobResults(SandboxStore store, AuditTrail trail, Function<String, Redaction> redactionOfTenant) {
        this.trail = trail;
        this.redactionOfTenant = redactionOfTenant;
        this.store = store;
    }

    /** For a job whose id has been given out. */
    void recordEnd(Job job, CallContext context, ToolName tool) {
        job.whenEnded(context.scope().withTool(tool.id()), event -> {
            Redaction redaction = redactionOfTenant.apply(context.tenant());
            trail.keep(
                    event.data().get("rule") instanceof String rule
                            ? event.with("rule", redaction.apply(rule))
                            : event);
            write(context.address(), job);
        });
    }

    /** After a last report, so that a later server does not give its output again. */
    void rewrite(SandboxAddress home, Job job) {
        if (has(home, job.id())) {
            write(home, job);
        }
    }

    /** Stores what the next request for an ended job would be told. A full disk costs only that. */
    private void write(SandboxAddress home, Job job) {
        SandboxFolder layout = new SandboxFolder(store.folder(SandboxStore.Kind.SANDBOX, home));
        Redaction redaction = redactionOfTenant.apply(home.owner().tenant());
        // Two writers of one job would share a draft, and the older might win.
        synchronized (job) {
            Optional<Record> stored =
                    job.result().flatMap(result -> JobResultFormat.toRecord(result, redaction::apply));
            try {
                if (stored.isPresent() && Files.isDirectory(layout.folder())) {
                    try {
                        Files.createDirectory(layout.jobs());
                    } catch (FileAlreadyExistsException e) {
                        // It is made for the first result.
                    }
                    JobResultFormat.write(layout.jobs().resolve(job.id() + ".json"), stored.get());
                    trim(layout.jobs());
                }
            } catch (IOException e) {
                LOG.log(System.Logger.Level.WARNING, "Could not store the result of " + job.id() + ": " + e);
            }
        }
    }

    private static void trim(Path folder) throws IOException {
        record Stored(Path file, long size, long modified) {}
        List<Stored> newestFirst = Folders.list(folder).stream()
                .map(file ->
                        new Stored(file, file.toFile().length(), file.toFile().lastModified()))
                .sorted(Comparator.comparingLong(Stored::modified).reversed())
                .toList();
        long bytes = 0;
        for (int i = 0; i < newestFirst.size(); i++) {
            bytes += newestFirst.get(i).size();
            if (i >= MAX_FILES || bytes > MAX_BYTES) {
                Files.deleteIfExists(newestFirst.get(i).file());
            }
        }
    }

    boolean has(SandboxAddress home, String id) {
        return file(home, id).filter(Files::exists).isPresent();
    }

    Optional<JobResult> read(SandboxAddress home, String id) throws IOException {
        return has(home, id) ? Optional.of(JobResultFormat.read(file(home, id).orElseThrow())) : Optional.empty();
    }

    private Optional<Path> file(SandboxAddress home, String id) {
        return ID.matcher(id).matches()
                ? Optional.of(new SandboxFolder(store.folder(SandboxStore.Kind.SANDBOX, home))
                        .jobs()
                        .resolve(id + ".json"))
                : Optional.empty();
    }
}
