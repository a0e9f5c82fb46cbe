package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.guest.PseudoTerminal;
import java.time.Duration;
import java.util.Optional;

/** What to run, and how. With a {@code launch}, that program is run, and there is no source. */
public record CodeRequest(
        String source,
        Language language,
        Optional<String> stdin,
        Optional<GuestPath> cwd,
        Duration timeout,
        boolean background,
        Optional<ProgramLaunch> launch,
        Optional<PseudoTerminal> terminal,
        Optional<Streamed> streamed) {
    public CodeRequest(
            String source,
            Language language,
            Optional<String> stdin,
            Optional<GuestPath> cwd,
            Duration timeout,
            boolean background,
            Optional<ProgramLaunch> launch) {
        this(source, language, stdin, cwd, timeout, background, launch, Optional.empty(), Optional.empty());
    }

    /** The same code on a terminal whose screen is reported as text. */
    public CodeRequest onScreen() {
        int typedAhead = stdin.filter(text -> !text.isEmpty())
                .map(text -> TerminalOutput.keys(text).getBytes(UTF_8).length)
                .orElse(0);
        return new CodeRequest(
                source,
                language,
                stdin,
                cwd,
                timeout,
                background,
                launch,
                Optional.of(new PseudoTerminal(Screen.SIZE, typedAhead, false)),
                streamed);
    }

    CodeRequest with(String otherSource, Optional<GuestPath> otherCwd) {
        return new CodeRequest(otherSource, language, stdin, otherCwd, timeout, background, launch, terminal, streamed);
    }

    public static CodeRequest of(ProgramLaunch launch, Optional<String> stdin, Duration timeout) {
        return new CodeRequest("", Language.BASH, stdin, Optional.empty(), timeout, false, Optional.of(launch));
    }

    boolean takesInput() {
        return stdin.isPresent() || background || terminal.isPresent();
    }

    public ToolName tool() {
        return launch.map(ProgramLaunch::tool).orElse(ToolName.EXECUTE);
    }
}
