package dev.bulkhead.runtime.execution;

import java.util.List;
import java.util.Optional;

/** The names of Linux's signals on x86. */
final class Signals {
    private static final List<String> NAMES = List.of(
            ("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU"
                            + " URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
                    .split(" ", -1));

    private Signals() {}

    static Optional<String> name(int signal) {
        return signal <= 0
                ? Optional.empty()
                : Optional.of("SIG" + (signal <= NAMES.size() ? NAMES.get(signal - 1) : Integer.toString(signal)));
    }
}
