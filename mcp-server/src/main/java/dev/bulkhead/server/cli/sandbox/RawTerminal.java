package dev.bulkhead.server.cli.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.guest.TerminalSize;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jline.utils.Signals;

/** This process's terminal, with every key passed on as it is pressed. The JDK cannot set that, so stty does. */
final class RawTerminal implements AutoCloseable {
    private static final TerminalSize USUAL = new TerminalSize(80, 24);

    /** Undoes what a program that was killed may have left on: its own screen, colours, the mouse and key modes. */
    private static final String RESET = "\0337\033[?1047l\033[r\0338\033[0m\033(B\017\033>\033[?25;7h\033[4l"
            + "\033[?1;1000;1002;1003;1004;1006;2004l\033[>4;0m\033[<99u";

    private final OutputStream display;
    private boolean asked;

    /** What to go back to. */
    private Optional<String> settings = Optional.empty();

    RawTerminal(OutputStream display) {
        this.display = display;
    }

    /** It does nothing after the first time, or if standard input is no terminal. */
    synchronized void makeRaw() throws IOException {
        if (!asked) {
            asked = true;
            settings = stty("-g");
            if (settings.isPresent()) {
                Runtime.getRuntime().addShutdownHook(new Thread(this::close, "restore-terminal"));
                stty("raw", "-echo", "-iexten");
            }
        }
    }

    private static Optional<String> stty(String... arguments) throws IOException {
        List<String> command =
                new ArrayList<>(List.of(Programs.require("stty", "coreutils").toString()));
        command.addAll(List.of(arguments));
        Process stty = new ProcessBuilder(command)
                .redirectInput(ProcessBuilder.Redirect.INHERIT)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String answer = new String(stty.getInputStream().readAllBytes(), UTF_8).strip();
        return Optional.of(answer).filter(unused -> stty.onExit().join().exitValue() == 0);
    }

    TerminalSize size() throws IOException {
        return stty("size")
                .filter(answer -> answer.matches("[1-9]\\d{0,4} [1-9]\\d{0,4}"))
                .map(answer -> answer.split(" ", 2))
                .map(numbers -> new TerminalSize(Integer.parseInt(numbers[1]), Integer.parseInt(numbers[0])))
                .orElse(USUAL);
    }

    void onResize(Runnable listener) {
        Signals.register("WINCH", listener);
    }

    @Override
    public synchronized void close() {
        try {
            if (settings.isPresent()) {
                stty(settings.get());
                settings = Optional.empty();
                display.write(RESET.getBytes(UTF_8));
            }
        } catch (IOException e) {
            // The terminal has gone.
        }
    }
}
