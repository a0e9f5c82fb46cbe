package dev.bulkhead.runtime.execution;

import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Knows bash code that can change nothing of the shell's state but its folder: cd and programs, with plain arguments and
 * redirections, in pipes and lists. The state then need not be saved unless the folder has changed. Whatever this is not
 * sure of may change anything.
 */
final class StatelessCode {
    /** Java's patterns recurse on long input. */
    private static final int LONGEST = 1024;

    private static final String VARIABLE = "\\$(?:[A-Za-z_?]|\\{[A-Za-z_]\\w*+})";
    private static final String WORD = "(?:[\\w/.,:=+%@*?~^-]|\\\\[ -~]|'[^']*+'|" + VARIABLE
            + "|\"(?:[^\"\\\\$`]|\\\\[ -~]|" + VARIABLE + ")*+\")++";

    /** One command, and what parts it from the next. */
    private static final Pattern COMMAND =
            Pattern.compile("\\s*+([\\w/.+-]++)(?![^\\s;|&<>])(?:[ \\t]++|[<>]&[012]\\b|&?>|<(?!<)|" + WORD
                    + ")*+(?:&&|\\|\\||[|;\\n]\\s*+|\\z)");

    /** bash's own words, but for cd, echo, false, pwd and true. */
    private static final Set<String> BUILT_IN = Set.of((". alias bg bind break builtin caller case command compgen"
                    + " complete compopt continue coproc declare dirs disown do done elif else enable esac eval exec exit"
                    + " export fc fg fi for function getopts hash help history if in jobs kill let local logout mapfile"
                    + " popd printf pushd read readarray readonly return select set shift shopt source suspend test then"
                    + " time times trap type typeset ulimit umask unalias unset until wait while")
            .split(" "));

    private StatelessCode() {}

    static boolean matches(String code, ShellState state) {
        // A trap runs code of its own, and the subscript in a name reference can assign.
        if (code.length() > LONGEST
                || state.modes().contains("trap")
                || state.definitions().contains("declare -n")) {
            return false;
        }
        Matcher command = COMMAND.matcher(code);
        for (int at = 0; at < code.length(); at = command.end()) {
            if (!command.region(at, code.length()).lookingAt() || !isProgram(command.group(1), state)) {
                return false;
            }
        }
        return true;
    }

    /** A number would be the descriptor of a redirection, with the command still to come. */
    private static boolean isProgram(String name, ShellState state) {
        return !BUILT_IN.contains(name)
                && !Character.isDigit(name.charAt(0))
                && !state.definitions().contains(name + " () ")
                && !state.definitions().contains(" " + name + "='");
    }
}
