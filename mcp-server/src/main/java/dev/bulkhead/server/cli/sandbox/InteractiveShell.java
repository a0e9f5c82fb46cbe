package dev.bulkhead.server.cli.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.operator.ShellConnection;
import dev.bulkhead.server.operator.ShellConnection.Kind;
import dev.bulkhead.server.operator.ShellConnection.Message;
import java.io.EOFException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.SocketException;
import java.nio.charset.CodingErrorAction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.apache.commons.io.output.WriterOutputStream;

/** {@code sandbox shell}: joins this process's terminal to a shell in the sandbox. */
final class InteractiveShell {
    private static final byte[] CTRL_D = {4};
    private static final long BETWEEN_CTRL_DS = 1000;

    private final ShellConnection shell;
    private final PrintWriter err;

    /** Not the usual standard output, which spells control characters out. */
    private final OutputStream display = new FileOutputStream(FileDescriptor.out);

    private final CountDownLatch firstOutput = new CountDownLatch(1);

    /** They wait while the screen is the guest's. */
    private final List<String> notes = new ArrayList<>();

    InteractiveShell(ShellConnection shell, PrintWriter err) {
        this.shell = shell;
        this.err = err;
    }

    /** Returns the shell's exit code. Until its first output, Ctrl-C still stops this command. */
    int run() throws IOException {
        try (shell;
                RawTerminal terminal = new RawTerminal(display)) {
            terminal.onResize(() -> tellSize(terminal));
            shell.send(terminal.size());
            Threads.start("shell-keys", this::passKeys);
            return show(terminal);
        } catch (EOFException | SocketException e) {
            throw new Fault(Fault.Code.STOPPED, "The shell was closed because its sandbox's server has stopped.", e);
        } finally {
            printNotes();
        }
    }

    private void printNotes() {
        notes.forEach(err::println);
        notes.clear();
    }

    private synchronized void tellSize(RawTerminal terminal) {
        try {
            shell.send(terminal.size());
        } catch (IOException e) {
            // The shell has ended.
        }
    }

    private int show(RawTerminal terminal) throws IOException {
        EscapeFilter filter = new EscapeFilter();
        StringWriter text = new StringWriter();
        OutputStream decoder = WriterOutputStream.builder()
                .setWriter(text)
                .setCharsetDecoder(UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE))
                .setWriteImmediately(true)
                .get();
        while (true) {
            Message message = shell.receive();
            switch (message.kind()) {
                case OUTPUT -> {
                    terminal.makeRaw();
                    firstOutput.countDown();
                    decoder.write(message.content());
                    display.write(filter.filter(text.getBuffer()).getBytes(UTF_8));
                    text.getBuffer().setLength(0);
                }
                case NOTE -> {
                    notes.add("[" + message.text() + "]");
                    if (firstOutput.getCount() > 0) {
                        printNotes();
                    }
                }
                case EXIT -> {
                    return Integer.parseInt(message.text());
                }
                default -> throw new Fault(Fault.Code.STOPPED, message.text());
            }
        }
    }

    /** A terminal has no end of input. Ctrl-D stands for that of a pipe, and is repeated until the shell reads it. */
    private void passKeys() {
        try {
            firstOutput.await();
            byte[] keys = new byte[8192];
            for (int count; (count = System.in.read(keys)) >= 0; ) {
                shell.send(Kind.KEYS, Arrays.copyOf(keys, count));
            }
            while (true) {
                Thread.sleep(BETWEEN_CTRL_DS);
                shell.send(Kind.KEYS, CTRL_D);
            }
        } catch (IOException | InterruptedException e) {
            // The shell has ended.
        }
    }
}
