package dev.bulkhead.runtime.guest;

/**
 * The terminal that a program is given in place of pipes. All its output then comes as standard output.
 *
 * @param typedAhead how many bytes of input were given beforehand. Each of their lines waits until it is asked for
 * @param attended whether the program is killed if nobody follows it after a suspension, as in a fork
 */
public record PseudoTerminal(TerminalSize size, int typedAhead, boolean attended) {
    public static final String TYPE = "xterm-256color";
}
