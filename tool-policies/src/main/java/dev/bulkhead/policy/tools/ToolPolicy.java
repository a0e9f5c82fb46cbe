package dev.bulkhead.policy.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.HideGlob;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolKind;
import dev.bulkhead.policy.values.ToolName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The rights of one tool, with the built-in and {@code defaults} layers already applied.
 *
 * @param approve whether a person is asked before each call. {@link Policy#needsApproval} knows of all tools
 * @param templates those that a sandbox may be made from in place of {@code template}, by the names that programs ask for
 * @param sudo whether code can become root in the guest with sudo
 * @param ports those of the guest that a preview may open
 * @param ephemeral whether each call gets a VM of its own
 * @param workspace covers /workspace and /tmp
 * @param hide patterns that every one of the mounts already has, and that later mounts get
 * @param packageCache whether the tool's own package managers may use the host's cache
 * @param environment execute's plain variables. Those of a custom tool or a hosted server are its {@link Program}'s
 */
public record ToolPolicy(
        ToolName name,
        ToolKind kind,
        boolean enabled,
        boolean approve,
        String template,
        Map<String, String> templates,
        Isolation isolation,
        Vmm vmm,
        Accelerator accelerator,
        GuestUser user,
        boolean sudo,
        List<Integer> ports,
        boolean ephemeral,
        Limits limits,
        Access workspace,
        List<Mount> mounts,
        List<HideGlob> hide,
        List<Secret> secrets,
        EgressPolicy egress,
        boolean packageCache,
        Map<String, String> environment) {
    public ToolPolicy {
        Access ceiling = ceiling(name);
        workspace = workspace.atMost(ceiling);
        List<Mount> granted = new ArrayList<>();
        for (Mount mount : ceiling.canRead() ? mounts : List.<Mount>of()) {
            checkFree(granted, mount);
            granted.add(mount.atMost(ceiling).hiding(hide));
        }
        if (kind == ToolKind.SERVER && !workspace.canRead() && granted.stream().anyMatch(Mount::reviewed)) {
            throw new IllegalArgumentException("changes under review belong to one sandbox, and " + name
                    + " serves them all. Give it `workspace: read-only`, or mount the folder read-only");
        }
        mounts = List.copyOf(granted);
        hide = List.copyOf(hide);
        secrets = List.copyOf(secrets);
    }

    /** The full name of the tool's entry, as in {@code servers.files}, for messages. */
    public String key() {
        return kind.section() + "." + name.id();
    }

    public Backend backend() {
        return isolation == Isolation.PROCESS ? Backend.PROCESS : Backend.valueOf(vmm.name());
    }

    /** The most that any layer can give the tool in a shared folder. */
    public static Access ceiling(ToolName name) {
        if (name.equals(ToolName.INSTALL_PACKAGE)) {
            return Access.NONE;
        }
        return name.equals(ToolName.READ_FILE) ? Access.READ_ONLY : Access.READ_WRITE;
    }

    public static void checkFree(List<Mount> mounts, Mount next) {
        for (Mount mount : mounts) {
            if (mount.at().equals(next.at())) {
                throw new IllegalArgumentException("both " + mount.host() + " and " + next.host() + " are mounted at "
                        + next.at() + ". Give each its own place");
            }
        }
    }

    /** The innermost mount that holds the path. */
    public Optional<Mount> mountAt(GuestPath path) {
        return mounts.stream()
                .filter(mount -> path.startsWith(mount.at()))
                .max(Comparator.comparingInt(mount -> mount.at().names().size()));
    }

    public ToolPolicy withMounts(List<Mount> more) {
        return with(template, Stream.concat(mounts.stream(), more.stream()).toList());
    }

    /** Its own, and those that a sandbox may have in its place. */
    public Stream<String> everyTemplate() {
        return Stream.concat(Stream.of(template), templates.values().stream()).distinct();
    }

    public ToolPolicy withTemplate(String other) {
        return with(other, mounts);
    }

    private ToolPolicy with(String root, List<Mount> all) {
        return new ToolPolicy(
                name,
                kind,
                enabled,
                approve,
                root,
                templates,
                isolation,
                vmm,
                accelerator,
                user,
                sudo,
                ports,
                ephemeral,
                limits,
                workspace,
                all,
                hide,
                secrets,
                egress,
                packageCache,
                environment);
    }

    /** The shared volumes that the tool sees: a mount at the same place takes a volume's place. */
    public List<GuestPath> volumes() {
        return Stream.of(GuestPath.WORKSPACE, GuestPath.TMP)
                .filter(volume -> workspace.canRead() && mountAt(volume).isEmpty())
                .toList();
    }

    /** Whether every path that leads to a file for the other tool is sure to lead to the same file for this one. */
    public boolean seesAllOf(ToolPolicy other) {
        return template.equals(other.template)
                && isolation == other.isolation
                && volumes().equals(other.volumes())
                && mounts.size() == other.mounts.size()
                && mounts.stream()
                        .allMatch(own -> other.mounts.stream()
                                .anyMatch(theirs ->
                                        own.showsSameAs(theirs) && theirs.hide().containsAll(own.hide())));
    }

    /** Whether the path is in the same volume or the same mount for both. Links and hidden files are not considered. */
    public boolean sharesPlaceWith(ToolPolicy other, GuestPath path) {
        Optional<Mount> theirs = other.mountAt(path);
        return mountAt(path)
                .map(own -> theirs.filter(own::showsSameAs).isPresent())
                .orElseGet(() -> theirs.isEmpty() && workspace.canRead() && other.workspace.canRead());
    }

    /** Whether its VM holds the value of a secret, and not just a placeholder. */
    public boolean holdsSecrets() {
        return secrets.stream().anyMatch(secret -> secret.inject() != Secret.Injection.PLACEHOLDER);
    }
}
