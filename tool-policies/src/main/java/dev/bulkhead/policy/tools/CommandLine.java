package dev.bulkhead.policy.tools;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A {@code run} list as the usual launchers and interpreters would read it. No list of programs is whole, so this
 * catches an operator's slips and proves nothing about a program that it does not know.
 */
public final class CommandLine {
    /** Options that take code as their value, and options that take some other value. */
    private record Interpreter(String names, String code, String valued, boolean codeEndsOptions) {}

    /** A program that runs the first of its operands after {@code operands} others. */
    private record Launcher(String names, String valued, int operands) {}

    private static final List<Interpreter> INTERPRETERS = List.of(
            new Interpreter("(ba|da|z|k|a)?sh", "-[a-zA-Z]*c[a-zA-Z]*", "[-+][a-z]*[oO]|--rcfile|--init-file", true),
            new Interpreter("(python|pypy)[0-9.]*", "-[a-zA-Z]*[cm]", "-[WX]", true),
            new Interpreter("node(js)?", "-e|-p|-pe|--eval|--print", "-r|-C|--require|--import|--loader", false),
            new Interpreter("(perl|ruby|lua)[0-9.]*", "-[a-zA-Z]*[eE]", "-[Ir]", false),
            new Interpreter("php[0-9.]*", "-r", "-[cd]", false),
            new Interpreter("[gm]?awk|sed", "-[a-zA-Z]*[ef]|--expression|--file|--source", "-[Fv]", false));

    private static final List<Launcher> LAUNCHERS = List.of(
            new Launcher("env", "-[uC]|--unset|--chdir", 0),
            new Launcher("sudo|doas|nice|nohup|setsid|stdbuf|time|xargs|busybox", "-[ugnIPoei]", 0),
            new Launcher("timeout|flock|chroot", "-[ksw]", 1),
            new Launcher("npx|uvx", "-p|--package|--from|--with", 0),
            new Launcher("uv|pipx", "--with|--from|--spec|--directory|--python", 1));

    private final List<String> run;
    private final List<String> programs = new ArrayList<>();
    private Optional<String> script = Optional.empty();
    private boolean loadsFromCwd;
    private int firstData;

    private CommandLine(List<String> run) {
        this.run = run;
    }

    public static CommandLine of(List<String> run) {
        CommandLine line = new CommandLine(run);
        line.firstData = line.readProgram(0);
        return line;
    }

    /** The first item that is only data. Earlier ones name a program, hold code or may change how code is run. */
    public int firstData() {
        return firstData;
    }

    List<String> programs() {
        return programs;
    }

    Optional<String> script() {
        return script;
    }

    boolean loadsFromCwd() {
        return loadsFromCwd;
    }

    private int readProgram(int at) {
        if (at >= run.size()) {
            return at;
        }
        programs.add(run.get(at));
        String name = run.get(at).substring(run.get(at).lastIndexOf('/') + 1);
        loadsFromCwd |= name.matches("npx|npm|uv|make");
        for (Launcher launcher : LAUNCHERS) {
            if (name.matches(launcher.names())) {
                return readProgram(skip(launcher, at + 1));
            }
        }
        for (Interpreter interpreter : INTERPRETERS) {
            if (name.matches(interpreter.names())) {
                return readOptions(name, interpreter, at + 1);
            }
        }
        return at + 1;
    }

    private int skip(Launcher launcher, int from) {
        int at = from;
        int operands = launcher.operands();
        while (at < run.size() && (run.get(at).matches("(?s)-.*|\\w+=.*") || operands-- > 0)) {
            at += run.get(at).matches(launcher.valued()) ? 2 : 1;
        }
        return at;
    }

    private int readOptions(String name, Interpreter interpreter, int from) {
        boolean hasCode = false;
        int at = from;
        while (at < run.size() && run.get(at).matches("(?s)[-+].+")) {
            String option = run.get(at++);
            if (option.equals("--")) {
                break;
            }
            if (option.matches(interpreter.valued())) {
                at++;
            } else if (option.matches(interpreter.code())) {
                hasCode = true;
                loadsFromCwd |= name.startsWith("node");
                // A shell's -c takes no value: its code is the first operand.
                if (!name.endsWith("sh")) {
                    at++;
                    if (interpreter.codeEndsOptions()) {
                        return at;
                    }
                }
            }
        }
        if (hasCode && !name.endsWith("sh")) {
            return at;
        }
        if (!hasCode && at < run.size() && !name.matches("[gm]?awk|sed")) {
            script = Optional.of(run.get(at));
        }
        return at + 1;
    }
}
