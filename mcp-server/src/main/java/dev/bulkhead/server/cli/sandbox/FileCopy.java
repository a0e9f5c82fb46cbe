package dev.bulkhead.server.cli.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.tree.TreeCopy;
import dev.bulkhead.runtime.tree.TreePath;
import dev.bulkhead.server.transfer.FileAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code sandbox cp}. It works on the volumes' host folders, so it needs no VM, and follows no link that a guest made. */
record FileCopy(SandboxLifecycle sandboxLifecycle, Finder finder) {
    private static final Pattern IN_SANDBOX = Pattern.compile("([\\w.-]+):(.*)", Pattern.DOTALL);

    interface Finder {
        SandboxAddress find(String name) throws IOException;
    }

    /** A place in a volume. */
    private record Inside(GuestPath path, SandboxAddress sandbox, boolean workspace, List<String> names) {}

    /** As with cp, a target that is a folder takes the source under its own name. Returns where it went. */
    String copy(String source, String target) throws IOException, InterruptedException {
        Optional<FileAddress> from = inSandbox(source);
        Optional<FileAddress> to = inSandbox(target);
        requireOneSide(from, to);
        TreeCopy copy = new TreeCopy((path, content) -> {});
        try {
            return from.isPresent()
                    ? out(copy, inside(from.get()), Path.of(target).toAbsolutePath())
                    : in(copy, Path.of(source).toAbsolutePath().normalize(), inside(to.orElseThrow()));
        } catch (Errno e) {
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    "Cannot copy " + source + " to " + target + ": " + e.getMessage()
                            + ". Both folders must exist, and links in the sandbox are not followed.",
                    e);
        }
    }

    /** Empty for a path of the host. */
    static Optional<FileAddress> inSandbox(String operand) {
        Matcher parts = IN_SANDBOX.matcher(operand);
        try {
            return parts.matches()
                    ? Optional.of(new FileAddress(
                            new SandboxName(parts.group(1)),
                            GuestPath.resolve(parts.group(2).isEmpty() ? "." : parts.group(2))))
                    : Optional.empty();
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, String.valueOf(e.getMessage()), e);
        }
    }

    static void requireOneSide(Optional<FileAddress> from, Optional<FileAddress> to) {
        if (from.isPresent() == to.isPresent()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "Exactly one side must be SANDBOX:PATH. Begin a host path that has a colon with ./");
        }
    }

    private Inside inside(FileAddress operand) throws IOException {
        GuestPath path = operand.path();
        boolean workspace = path.startsWith(GuestPath.WORKSPACE);
        if (!workspace && !path.startsWith(GuestPath.TMP)) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    path + " is not in /workspace or /tmp. Copy it there with `bulkhead exec` first.");
        }
        return new Inside(
                path,
                finder.find(operand.sandbox().text()),
                workspace,
                path.names().subList(1, path.names().size()));
    }

    private String out(TreeCopy copy, Inside source, Path target) throws IOException, InterruptedException {
        Path place =
                Files.isDirectory(target) ? target.resolve(last(source.path().names())) : target;
        return sandboxLifecycle.inVolume(source.sandbox(), source.workspace(), root -> {
            try (TreePath from = walk(root, source.names());
                    Descriptor folder = Descriptor.of(place.resolveSibling("."))) {
                copy.copy(
                        from,
                        TreePath.of(folder),
                        FileName.of(place.getFileName().toString()),
                        source.path().toString());
            }
            return place.normalize().toString();
        });
    }

    private String in(TreeCopy copy, Path source, Inside target) throws IOException, InterruptedException {
        List<String> names = target.names();
        return sandboxLifecycle.inVolume(target.sandbox(), target.workspace(), root -> {
            try (Descriptor from = Descriptor.of(source);
                    TreePath parent = walk(root, names.subList(0, Math.max(0, names.size() - 1)))) {
                if (!names.isEmpty()
                        && parent.find(FileName.of(last(names)))
                                .filter(Stat::isFolder)
                                .isEmpty()) {
                    copy.copy(TreePath.of(from), parent, FileName.of(last(names)), source.toString());
                    return target.path().toString();
                }
                String name = String.valueOf(source.getFileName());
                try (TreePath folder = walk(root, names)) {
                    copy.copy(TreePath.of(from), folder, FileName.of(name), source.toString());
                }
                return target.path() + "/" + name;
            }
        });
    }

    private static TreePath walk(TreePath root, List<String> names) throws Errno {
        return root.below(FileName.split(String.join("/", names).getBytes(UTF_8)));
    }

    private static String last(List<String> names) {
        return names.get(names.size() - 1);
    }
}
