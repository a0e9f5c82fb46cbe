package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.gate.Gate;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Resource;
import dev.bulkhead.server.protocol.ResourceProvider;
import dev.bulkhead.server.transfer.Bearer;
import dev.bulkhead.server.transfer.FileAddress;
import dev.bulkhead.server.transfer.FileDoors;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLConnection;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** A sandbox's files as MCP resources, with the grants of read_file. */
final class FileResources implements ResourceProvider {
    static final int LARGEST = 8 << 20;
    private static final String SCHEME = "bulkhead://";
    private static final String FOLDER = "inode/directory";
    private static final String BYTES = "application/octet-stream";

    private final FileDoors doors;
    private final Sandboxes sandboxes;
    private final DefaultSandboxName naming;

    FileResources(Gate gate, Sandboxes sandboxes, DefaultSandboxName naming) {
        doors = new FileDoors(gate, sandboxes);
        this.sandboxes = sandboxes;
        this.naming = naming;
    }

    /** A resource cannot ask a person. */
    static boolean areReadable(Policy policy) {
        return policy.tool(ToolName.READ_FILE).enabled() && !policy.needsApproval(ToolName.READ_FILE.id());
    }

    static Resource describe(SandboxName sandbox, GuestPath path, boolean isFolder) {
        String name =
                path.names().isEmpty() ? "/" : path.names().get(path.names().size() - 1);
        return new Resource(SCHEME + new FileAddress(sandbox, path).encoded(), name, isFolder ? FOLDER : "");
    }

    @Override
    public Resource template() {
        return new Resource(SCHEME + "{sandbox}/{+path}", "A file or a folder of a sandbox", "");
    }

    /** Clients ask at their start, so this wakes no sandbox. */
    @Override
    public List<Resource> list(Caller caller, String token) throws InterruptedException {
        List<Resource> all = new ArrayList<>();
        if (!areReadable(sandboxes.policy(caller.tenant()))) {
            return all;
        }
        try {
            for (SandboxStatus status :
                    sandboxes.lifecycle().sandboxes(Optional.of(new Owner(caller.tenant(), caller.user())))) {
                FileAddress workspace =
                        new FileAddress(naming.shown(status.address().name()), GuestPath.WORKSPACE);
                all.add(new Resource(SCHEME + workspace.encoded(), workspace.sandbox() + ":/workspace", FOLDER));
                if (workspace.sandbox().equals(SandboxName.DEFAULT) && status.state() == SandboxStatus.State.RUNNING) {
                    all.addAll(entries(bearer(caller, token, workspace), workspace));
                }
            }
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The sandboxes cannot be listed. The operator should check the state folder.",
                    e);
        }
        return all;
    }

    private Bearer bearer(Caller caller, String token, FileAddress address) {
        return new Bearer(
                new SandboxAddress(new Owner(caller.tenant(), caller.user()), naming.stored(address.sandbox())),
                token,
                "resource");
    }

    private List<Resource> entries(Bearer bearer, FileAddress folder) throws InterruptedException {
        return doors.list(bearer, folder.path(), 0).stream()
                .flatMap(listing -> listing.entries().stream())
                .filter(entry -> !entry.name().contains("\uFFFD"))
                .map(entry -> describe(
                        folder.sandbox(), GuestPath.parse(folder.path() + "/" + entry.name()), entry.isFolder()))
                .toList();
    }

    @Override
    public Content read(Caller caller, String token, String uri) throws InterruptedException {
        if (!uri.startsWith(SCHEME)) {
            throw new Fault(Fault.Code.NOT_FOUND, "A resource of this server is " + SCHEME + "SANDBOX/PATH.");
        }
        FileAddress address = FileAddress.parse(uri.substring(SCHEME.length()));
        Bearer bearer = bearer(caller, token, address);
        WholeFile file = new WholeFile();
        doors.download(bearer, address.path(), file);
        if (file.isFolder) {
            return new Content(
                    "text/uri-list",
                    true,
                    entries(bearer, address).stream()
                            .map(entry -> entry.uri() + "\r\n")
                            .collect(Collectors.joining()));
        }
        byte[] bytes = file.bytes.toByteArray();
        String text = new String(bytes, UTF_8);
        boolean isText = text.indexOf('\0') < 0 && Arrays.equals(text.getBytes(UTF_8), bytes);
        String type = Objects.requireNonNullElse(
                URLConnection.guessContentTypeFromName(address.path().toString()), isText ? "text/plain" : BYTES);
        return new Content(type, isText, isText ? text : Base64.getEncoder().encodeToString(bytes));
    }

    private static final class WholeFile implements FileDoors.Receiver {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        boolean isFolder;

        @Override
        public Optional<FileDoors.Span> ofFile(long size, String version) {
            if (size > LARGEST) {
                throw Arguments.invalid("The file has " + size
                        + " bytes, and a resource at most 8 MiB. Use read_file, or the sandbox tool's download_link.");
            }
            return Optional.of(new FileDoors.Span(0, size));
        }

        @Override
        public boolean ofFolder() {
            isFolder = true;
            return false;
        }

        @Override
        public OutputStream content() {
            return bytes;
        }
    }
}
