package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** Replays its seeds in an ordinary run, and fuzzes with JAZZER_FUZZ=1. */
class FileServerFuzzTest {
    private static final List<String> NAMES = List.of(
            "file",
            "sub",
            ".git",
            "config",
            "hooks",
            "hook",
            "HEAD",
            "objects",
            ".env",
            ".mcp.json",
            "out",
            "link",
            "new",
            "..",
            "../outside",
            ".bulkhead-draft-1");

    static Stream<byte[]> seeds() {
        return IntStream.range(0, 10).mapToObj(seed -> {
            byte[] bytes = new byte[3000];
            new Random(seed).nextBytes(bytes);
            return bytes;
        });
    }

    @MethodSource("seeds")
    @FuzzTest(maxDuration = "60s")
    void noRequestsCrashTheServerOrReachWhatIsProtected(byte[] input) throws IOException {
        Path home = Files.createTempDirectory("bulkhead-fuzz-");
        try (Kernel kernel = new Kernel(home)) {
            ByteBuffer choices = ByteBuffer.wrap(input == null ? new byte[0] : input);
            try {
                while (true) {
                    kernel.server
                            .serve(next(choices))
                            .ifPresent(reply ->
                                    assertThat(new String(reply, ISO_8859_1)).doesNotContain(Kernel.FORBIDDEN));
                }
            } catch (BufferUnderflowException spent) {
                assertThat(kernel.server.changes()).isNotNull();
            }
            Files.setAttribute(home.resolve("rw"), "unix:mode", 0700);
            for (String folder : List.of("rw/sub", "rw/.git")) {
                Files.setAttribute(home.resolve(folder), "unix:mode", 0700);
            }
            for (String file : Kernel.KEPT) {
                assertThat(home.resolve(file)).hasContent(Kernel.content(file));
            }
            for (String folder : List.of("outside", "ro", "rw/.git/hooks")) {
                assertThat(Folders.list(home.resolve(folder))).hasSize(1);
            }
        } finally {
            Folders.delete(home);
        }
    }

    /** Mostly well-formed requests about nodes that exist, since random bytes get no further than the parser. */
    private static byte[] next(ByteBuffer choices) {
        int kind = choices.get() & 0xff;
        long node = 2L + (choices.get() & 15);
        long other = 1L + (choices.get() & 15);
        String name = NAMES.get(choices.get() & 15);
        String otherName = NAMES.get(choices.get() & 15);
        int number = choices.getChar();
        return switch (kind % 16) {
            case 0, 1, 2, 3 -> Kernel.request(Kernel.LOOKUP, node, name);
            case 4 -> Kernel.request(Kernel.OPEN, node, number, 0);
            case 5 -> Kernel.request(Kernel.READ, node, other, 0L, number);
            case 6 -> Kernel.request(Kernel.WRITE, node, other, (long) number, 1, 0, 0L, (long) number, "x");
            case 7 -> Kernel.request(Kernel.CREATE, node, number, number, 0L, name);
            case 8 -> Kernel.request(Kernel.RENAME, node, other, name, otherName);
            case 9 -> Kernel.request(Kernel.LINK, node, other, name);
            case 10 -> Kernel.request(Kernel.SYMLINK, node, name, otherName);
            case 11 -> Kernel.request(Kernel.MKDIR, node, number, 0, name);
            case 12 -> Kernel.request(Kernel.UNLINK + number % 2, node, name);
            case 13 -> Kernel.request(Kernel.SETATTR, node, number, new byte[84]);
            case 14 -> Kernel.request(number % 48, node, other, 0L, 4096, 0);
            default -> {
                byte[] raw = new byte[number % 100];
                choices.get(raw);
                yield Kernel.request(kind / 16 * 3 + (int) other % 3, node - 1, (Object) raw);
            }
        };
    }
}
