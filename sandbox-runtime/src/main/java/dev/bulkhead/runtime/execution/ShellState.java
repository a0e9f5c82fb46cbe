package dev.bulkhead.runtime.execution;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What one bash left behind, as the scripts that make another the same. The guest wrote them, and only it runs them.
 *
 * @param folder one line, which enters the working folder
 * @param definitions variables, umask, aliases and functions
 * @param hooks the DEBUG, ERR and RETURN traps
 * @param modes the other traps, the limits and the options. They and the hooks would disturb the loading, and so come last
 */
record ShellState(String folder, String definitions, String hooks, String modes) {
    /** Parts the sections of a reply and of the stored form, whose version it carries. */
    static final String BREAK = "\n# bulkhead shell state, version 2\n";

    static final String ENTER = "builtin cd -- ";
    static final ShellState NEW = new ShellState(ENTER + "/workspace", "", "", "");

    /** The shell sets these itself. */
    private static final Pattern NOT_KEPT = Pattern.compile(
            "__bh_.*|_|BASH|BASHOPTS|BASHPID|COMP_WORDBREAKS|DIRSTACK"
                    + "|BASH_(ALIASES|ARG[CV]|ARGV0|CMDS|COMMAND|EXECUTION_STRING|LINENO|LOADABLES_PATH|MONOSECONDS|REMATCH"
                    + "|SOURCE|SUBSHELL|TRAPSIG|VERSINFO|VERSION|XTRACEFD)|EPOCH(REALTIME|SECONDS)|E?UID|FUNCNAME|GROUPS|HISTCMD"
                    + "|HOST(NAME|TYPE)|LINENO|MACHTYPE|OPT(ERR|IND)|OSTYPE|PIPESTATUS|PPID|PWD|S?RANDOM|SECONDS|SHELLOPTS|SHLVL");

    /** A new shell has these, so their absence has to be restored too. */
    private static final List<String> PRESET = List.of("IFS", "LANG", "OLDPWD", "PATH", "PS4", "SHELL", "TERM");

    private static final Pattern OWN_FUNCTION = Pattern.compile("(?msd)^__bh_\\w+ \\(\\) \n.*?^}\n");

    private static final Pattern DECLARATION = Pattern.compile("declare -(\\S+) (\\w+)(=?)");
    private static final List<String> FIRST_SET_OPTIONS = List.of("braceexpand", "hashall", "interactive-comments");
    /** With {@code set -e}, these are one script's preamble. Programs send that with each call, and expect it to end there. */
    private static final List<String> STRICT_MODE =
            List.of("errexit", "errtrace", "nounset", "pipefail", "verbose", "xtrace");

    private static final int REPLY_SECTIONS = 7;

    /** The first version was one script, whose first line entered the folder. */
    static ShellState parse(String stored) {
        List<String> parts = sections(stored, 4);
        if (parts.size() == 4) {
            return new ShellState(parts.get(0), parts.get(1), parts.get(2), parts.get(3));
        }
        String[] lines = stored.split("\n", 2);
        return lines.length == 2 ? new ShellState(lines[0], lines[1], "", "") : NEW;
    }

    String stored() {
        return equals(NEW) ? "" : String.join(BREAK, folder, definitions, hooks, modes);
    }

    /** Reads what shell.bash wrote as it ended. Code that was paused by the first version writes that one's form. */
    static Optional<ShellState> ofReply(String reply) {
        List<String> parts = sections(reply, REPLY_SECTIONS);
        if (parts.size() != REPLY_SECTIONS) {
            return reply.startsWith(ENTER) ? Optional.of(parse(reply)) : Optional.empty();
        }
        Set<String> granted = Set.copyOf(words(parts.get(3), "\\|"));
        return Optional.of(new ShellState(
                parts.get(4),
                // Variables come last, since POSIXLY_CORRECT changes which functions can be defined.
                OWN_FUNCTION.matcher(parts.get(6)).replaceAll("") + variables(parts.get(5), granted),
                words(parts.get(2), "[: ]").contains("errexit") ? "" : parts.get(0),
                parts.get(1) + options(parts.get(2))));
    }

    private static List<String> sections(String text, int most) {
        return List.of(text.split(Pattern.quote(BREAK), most));
    }

    private static List<String> words(String text, String separator) {
        return List.of(text.split(separator, -1));
    }

    ShellState in(String newFolder) {
        return new ShellState(ENTER + newFolder, definitions, hooks, modes);
    }

    /** Takes $SHELLOPTS, $BASHOPTS, and $BASHOPTS as a new shell has it. */
    private static String options(String line) {
        List<String> lists = words(line, " ");
        if (lists.size() != 3) {
            return "";
        }
        List<String> set = new ArrayList<>(words(lists.get(0), ":"));
        if (set.contains("errexit")) {
            set.removeAll(STRICT_MODE);
        }
        List<String> shopt = words(lists.get(1), ":");
        List<String> firstShopt = words(lists.get(2), ":");
        // POSIX mode switches other options, and tracing would show the rest.
        return (set.contains("posix") ? "builtin set -o posix\n" : "")
                + command("shopt -s", missing(" ", shopt, firstShopt))
                + command("shopt -u", missing(" ", firstShopt, shopt))
                + command("set", missing(" +o ", FIRST_SET_OPTIONS, set))
                + command("set", missing(" -o ", set, FIRST_SET_OPTIONS));
    }

    private static String missing(String prefix, List<String> names, List<String> from) {
        return names.stream()
                .filter(name -> !name.isEmpty() && !from.contains(name))
                .map(name -> prefix + name)
                .collect(Collectors.joining());
    }

    private static String command(String name, String arguments) {
        return arguments.isEmpty() ? "" : "builtin " + name + arguments + "\n";
    }

    /** Takes the output of {@code declare -p}, which alone shows a variable that has attributes and no value yet. */
    private static String variables(String printed, Set<String> granted) {
        StringBuilder kept = new StringBuilder();
        List<String> valued = new ArrayList<>();
        Matcher declaration = DECLARATION.matcher(printed);
        for (int start = 0, end; start < printed.length(); start = end) {
            end = endOfStatement(printed, start);
            if (declaration.region(start, end).lookingAt()) {
                String name = declaration.group(2);
                boolean hasValue = !declaration.group(3).isEmpty();
                if (hasValue) {
                    valued.add(name);
                }
                if ((hasValue || !declaration.group(1).equals("-"))
                        && !granted.contains(name)
                        && !NOT_KEPT.matcher(name).matches()) {
                    kept.append(printed, start, end);
                }
            }
        }
        return command("unset -v", missing(" ", PRESET, valued)) + kept;
    }

    /** Before 5.2, bash prints a value's line ends as they are, inside its quotes. */
    private static int endOfStatement(String printed, int start) {
        char quote = 0;
        for (int at = start; at < printed.length(); at++) {
            char next = printed.charAt(at);
            if (next == '\\') {
                at++;
            } else if (quote == 0 && next == '\n') {
                return at + 1;
            } else if (next == quote) {
                quote = 0;
            } else if (quote == 0 && (next == '"' || next == '\'')) {
                quote = next;
            }
        }
        return printed.length();
    }
}
