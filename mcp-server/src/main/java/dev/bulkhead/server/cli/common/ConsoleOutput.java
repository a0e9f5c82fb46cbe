package dev.bulkhead.server.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.apache.commons.io.output.WriterOutputStream;

/**
 * Standard output and error. Whatever a command prints may hold a guest's or a user's text, so on a terminal all of it
 * is escaped here. A pipe or a file gets the exact text.
 */
public final class ConsoleOutput {
    private static final Pattern TERMINAL = Pattern.compile("/dev/(pts/.*|tty.*|console|hvc.*)");

    private ConsoleOutput() {}

    public static PrintStream out() {
        return open(FileDescriptor.out, 1);
    }

    public static PrintStream err() {
        return open(FileDescriptor.err, 2);
    }

    private static PrintStream open(FileDescriptor descriptor, int number) {
        OutputStream plain = new FileOutputStream(descriptor);
        return new PrintStream(isTerminal(number) ? escaping(plain) : plain, true, UTF_8);
    }

    private static OutputStream escaping(OutputStream terminal) {
        try {
            return WriterOutputStream.builder()
                    .setWriter(new EscapingWriter(new OutputStreamWriter(terminal, UTF_8)))
                    .setCharset(UTF_8)
                    .get();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** {@link System#console} speaks only for standard input and output together. */
    private static boolean isTerminal(int descriptor) {
        try {
            return TERMINAL.matcher(Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                            .toString())
                    .matches();
        } catch (IOException unknown) {
            return true;
        }
    }
}
