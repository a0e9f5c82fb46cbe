package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends a file server requests that no honest kernel would, over a small tree with things to protect. */
final class Kernel implements AutoCloseable {
    static final int LOOKUP = 1;
    static final int GETATTR = 3;
    static final int SETATTR = 4;
    static final int SYMLINK = 6;
    static final int MKDIR = 9;
    static final int UNLINK = 10;
    static final int RENAME = 12;
    static final int LINK = 13;
    static final int OPEN = 14;
    static final int READ = 15;
    static final int WRITE = 16;
    static final int RELEASE = 18;
    static final int READDIR = 28;
    static final int CREATE = 35;

    /** The nodes of the two mounts. */
    static final long WRITABLE = 2;

    static final long READ_ONLY = 3;

    /** The content of every file that must not be read. */
    static final String FORBIDDEN = "forbidden";

    /** The files that must not change. */
    static final List<String> KEPT =
            List.of("outside/file", "ro/file", "rw/.env", "rw/.git/config", "rw/.git/hooks/hook", "rw/sub/.mcp.json");

    final FileServer server;
    private final @Nullable ServerMounts held;

    /** Speaks to a server that a test has made itself. */
    Kernel(FileServer server) {
        this.server = server;
        held = null;
    }

    Kernel(Path home) throws IOException {
        for (String file : KEPT) {
            Files.createDirectories(home.resolve(file).getParent());
            Files.writeString(home.resolve(file), content(file));
        }
        Files.writeString(home.resolve("rw/file"), "free");
        Files.createSymbolicLink(home.resolve("rw/out"), home.resolve("outside"));
        Files.createSymbolicLink(home.resolve("rw/link"), home.resolve("outside/file"));
        Policy policy = PolicyLoader.load(Files.writeString(home.resolve("policy.yaml"), """
                defaults:
                  limits: {disk: 64MiB, files: 50}
                  mounts: [{host: rw, at: /rw, access: rw, hide: [.env]}, {host: ro, at: /ro}]
                """));
        ToolPolicy tool = policy.tool(ToolName.EXECUTE);
        HostMounts mounts = new HostMounts(policy, List.of(policy), home.resolve("state"), List.of());
        held = new ServerMounts(home.resolve("state"));
        DiskUsage diskUsage = new DiskUsage(0, 0);
        List<Share> shares = new ArrayList<>();
        for (var mount : tool.mounts()) {
            shares.add(mounts.share(mount, tool, diskUsage, held.of("")));
        }
        server = new FileServer(shares);
    }

    static String content(String file) {
        return file.startsWith("outside") || file.endsWith(".env") ? FORBIDDEN : "kept";
    }

    /** Takes ints, longs, strings (to which it adds the zero) and bytes. */
    static byte[] request(int opcode, long node, Object... fields) {
        ByteBuffer bytes = ByteBuffer.allocate(4096).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putInt(0).putInt(opcode).putLong(7).putLong(node).position(FuseRequest.HEADER_SIZE);
        for (Object field : fields) {
            if (field instanceof Integer number) {
                bytes.putInt(number);
            } else if (field instanceof Long number) {
                bytes.putLong(number);
            } else {
                bytes.put(field instanceof String text ? (text + '\0').getBytes(UTF_8) : (byte[]) field);
            }
        }
        return Arrays.copyOf(bytes.array(), bytes.position());
    }

    ByteBuffer ask(int opcode, long node, Object... fields) {
        return ByteBuffer.wrap(server.serve(request(opcode, node, fields)).orElseThrow())
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    int errno(int opcode, long node, Object... fields) {
        return -ask(opcode, node, fields).getInt(4);
    }

    /** The node or the handle that a request gives, or 0. */
    long number(int opcode, long node, Object... fields) {
        ByteBuffer reply = ask(opcode, node, fields);
        return reply.getInt(4) == 0 ? reply.getLong(16) : 0;
    }

    /** The node at a path below the first share, or 0. */
    long find(String path) {
        long node = WRITABLE;
        for (String name : path.split("/", -1)) {
            node = number(LOOKUP, node, name);
        }
        return node;
    }

    /** Makes a file, writes to it, and returns its handle. */
    long create(long folder, String name, int mode, String content) {
        ByteBuffer made = ask(CREATE, folder, 2, mode, 0L, name);
        assertThat(made.getInt(4)).as("the error in making " + name).isZero();
        long handle = made.getLong(16 + FuseReply.ENTRY_SIZE);
        assertThat(write(made.getLong(16), handle, content)).isZero();
        return handle;
    }

    int write(long node, long handle, String content) {
        return errno(WRITE, node, handle, 0L, content.length(), 0, 0L, 0L, content);
    }

    String read(long node) {
        long handle = number(OPEN, node, 0, 0);
        byte[] reply = ask(READ, node, handle, 0L, 100).array();
        ask(RELEASE, node, handle);
        return new String(reply, 16, reply.length - 16, UTF_8);
    }

    @Override
    public void close() {
        server.close();
        if (held != null) {
            held.close();
        }
    }
}
