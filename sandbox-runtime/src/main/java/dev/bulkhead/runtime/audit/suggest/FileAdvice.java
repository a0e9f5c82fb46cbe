package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.HideGlob;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.mounts.Protection;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.mounts.HostMounts;
import dev.bulkhead.runtime.mounts.OptionalWrites;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Gathers the mounts that one tool would need to write. It never adds a mount, and never lifts a guard. */
final class FileAdvice {
    private final Policy policy;
    private final ToolPolicy tool;
    private final HostMounts host;
    private final Set<GuestPath> fromFlags;
    private final Map<GuestPath, Occurrences> writable = new HashMap<>();
    private Optional<Occurrences> workspace = Optional.empty();

    FileAdvice(Policy policy, ToolPolicy tool, HostMounts host, Set<GuestPath> fromFlags) {
        this.policy = policy;
        this.tool = tool;
        this.host = host;
        this.fromFlags = tool.name().isBuiltIn() ? fromFlags : Set.of();
    }

    DenialOutcome judge(Denial denial, Occurrences seen) throws IOException {
        boolean writing = !denial.fact("action").equals("read");
        GuestPath path = GuestPath.parse(denial.fact("path"));
        GuestPath to = denial.fact("to").isEmpty() ? path : GuestPath.parse(denial.fact("to"));
        for (GuestPath each : List.of(path, to)) {
            Optional<String> guard = guard(each, writing);
            if (guard.isPresent()) {
                return new DenialOutcome.Withheld(guard.get());
            }
        }
        Explanation explanation = Explanation.of(policy);
        Explanation.Answer answer =
                writing ? explanation.mayWrite(tool.name(), path) : explanation.mayRead(tool.name(), path);
        if (answer.allowed()) {
            // A full disk, or a folder that holds a protected file, refuses what the rules allow.
            return denial.fact("rule").matches("(?s).*(read-only|hidden|no folder).*")
                    ? DenialOutcome.ALLOWED_BY_NOW
                    : denial.asRecorded();
        }
        Optional<Mount> mount = tool.mountAt(path);
        boolean inVolume = path.startsWith(GuestPath.WORKSPACE) || path.startsWith(GuestPath.TMP);
        if (!writing
                || List.of(ToolName.READ_FILE, ToolName.INSTALL_PACKAGE).contains(tool.name())
                || (mount.isEmpty() && !(inVolume && tool.name().isBuiltIn()))
                || mount.filter(it -> it.access().canWrite()).isPresent()) {
            return new DenialOutcome.Withheld(answer.decision().reason());
        }
        if (mount.isEmpty()) {
            workspace = Optional.of(workspace.map(seen::and).orElse(seen));
            return DenialOutcome.SUGGESTED;
        }
        if (OptionalWrites.includes(path.toString())) {
            return new DenialOutcome.Withheld(
                    "Python and git try this write wherever they read, and mostly do without it");
        }
        Path folder = mount.get().host();
        if (policy.codeOnHost().stream().anyMatch(code -> code.startsWith(folder) || folder.startsWith(code))) {
            return new DenialOutcome.Withheld("the mount holds the code of a custom tool or a hosted server");
        }
        if (fromFlags.contains(mount.get().at())) {
            return new DenialOutcome.Withheld(
                    "the mount at " + mount.get().at() + " comes from --mount, where :rw would make it writable");
        }
        writable.merge(mount.get().at(), seen, Occurrences::and);
        return DenialOutcome.SUGGESTED;
    }

    /** What would still hide or protect the path if its mount were writable. */
    private Optional<String> guard(GuestPath path, boolean writing) throws IOException {
        Optional<Mount> mount = tool.mountAt(path);
        if (mount.isEmpty()) {
            return Optional.empty();
        }
        Optional<String> hidden =
                mount.get().hiddenBy(path.namesBelow(mount.get().at()));
        if (hidden.isPresent()) {
            return Optional.of("the pattern '" + hidden.get() + "' hides it");
        }
        try {
            return host.obstacle(writing ? opened(mount.get()) : mount.get(), path, writing);
        } catch (Fault unusable) {
            return Optional.of(unusable.getMessage());
        }
    }

    List<KeyChange> changes() {
        List<KeyChange> changes = new ArrayList<>();
        if (workspace.isPresent()) {
            changes.add(new KeyChange(
                    KeyChange.keyOf(tool, "workspace"),
                    false,
                    List.of(new KeyChange.Entry(Access.READ_WRITE.id(), workspace, "covers /workspace and /tmp"))));
        }
        if (!writable.isEmpty()) {
            changes.add(new KeyChange(
                    KeyChange.keyOf(tool, "mounts"),
                    true,
                    tool.mounts().stream()
                            .filter(mount -> !fromFlags.contains(mount.at()))
                            .map(this::entry)
                            .toList()));
        }
        return changes;
    }

    private KeyChange.Entry entry(Mount mount) {
        Occurrences seen = writable.get(mount.at());
        return seen == null
                ? KeyChange.Entry.kept(value(mount))
                : new KeyChange.Entry(
                        value(opened(mount)), Optional.of(seen), "was read-only; all of it becomes writable");
    }

    private Map<String, Object> value(Mount mount) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("host", mount.host().toString());
        fields.put("at", mount.at().toString());
        fields.put("access", mount.accessId());
        // With the tool's own patterns, which do no harm twice, so that the entry stands alone.
        fields.put("hide", mount.hide().stream().map(HideGlob::toString).toList());
        fields.put(
                "unprotect",
                mount.unprotected().stream().map(Protection::id).sorted().toList());
        fields.values().removeIf(List.of()::equals);
        return fields;
    }

    private static Mount opened(Mount mount) {
        return new Mount(
                mount.host(), mount.at(), Access.READ_WRITE, mount.reviewed(), mount.hide(), mount.unprotected());
    }
}
