package dev.bulkhead.server.importing;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.Specifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * A client's command line, taken apart.
 *
 * @param program what starts the server in a VM that has the packages
 * @param arguments the server's own, which may hold secrets. With no packages, the first is a script on the host
 * @param guessed whether the package's name was made from a module's
 */
record ClientCommandLine(
        PackageManager manager, List<String> packages, List<String> program, List<String> arguments, boolean guessed) {
    static final String REMOTE = "it is a remote server, so no code of it runs here. Leave it in the client";

    private static final Set<String> BRIDGES = Set.of("mcp-remote", "mcp-proxy", "supergateway");
    private static final Set<String> QUIET = Set.of(
            "-y",
            "--yes",
            "-q",
            "--quiet",
            "-s",
            "--silent",
            "--bun",
            "--prefer-online",
            "--prefer-offline",
            "--no-install",
            "--refresh",
            "--no-cache",
            "--isolated",
            "--native-tls",
            "--offline",
            "-u",
            "-B");
    private static final Map<String, String> LONG_FORMS = Map.of(
            "npm exec",
            "npx",
            "pnpm dlx",
            "npx",
            "yarn dlx",
            "npx",
            "bun x",
            "npx",
            "uv tool run",
            "uvx",
            "pipx run",
            "uvx");

    static ClientCommandLine of(List<String> line) throws UnsupportedServer {
        Deque<String> rest = new ArrayDeque<>(line);
        String command = bare(take(rest));
        if (command.equals("cmd") && take(rest).equalsIgnoreCase("/c")) {
            command = bare(take(rest));
        }
        for (Map.Entry<String, String> form : LONG_FORMS.entrySet()) {
            if ((command + " " + String.join(" ", rest)).startsWith(form.getKey() + " ")) {
                form.getKey().chars().filter(letter -> letter == ' ').forEach(space -> rest.remove());
                command = form.getValue();
                break;
            }
        }
        return switch (command.replaceFirst("^python[0-9.]*$|^py$", "python")) {
            case "npx", "bunx", "pnpx" -> npm(rest);
            case "uvx" -> pip(rest);
            case "python" -> python(rest);
            case "node" -> script(PackageManager.NPM, "node", rest);
            case "docker", "podman" ->
                throw new UnsupportedServer(
                        "it runs a container. Name its image in a template file, and its entry point in run");
            case "bulkhead" -> throw new UnsupportedServer("it is Bulkhead itself");
            default ->
                throw new UnsupportedServer(
                        "it starts a program of this host. Write its entry by hand, with the program in"
                                + " packages or in a read-only mount");
        };
    }

    private static ClientCommandLine npm(Deque<String> rest) throws UnsupportedServer {
        List<String> packages = new ArrayList<>();
        options(rest, Map.of("-p", packages, "--package", packages));
        String first = take(rest);
        if (!packages.isEmpty()) {
            return installed(PackageManager.NPM, packages, List.of(program(first)), rest, false);
        }
        if ("--".equals(rest.peek())) {
            rest.remove();
        }
        // Only the package knows its program's name, and npx reads it there.
        List<String> program = List.of("npx", "--offline", "--", name(PackageManager.NPM, first));
        return installed(PackageManager.NPM, List.of(first), program, rest, false);
    }

    private static ClientCommandLine pip(Deque<String> rest) throws UnsupportedServer {
        List<String> packages = new ArrayList<>();
        List<String> extras = new ArrayList<>();
        List<String> dropped = new ArrayList<>();
        options(
                rest,
                Map.of(
                        "--from",
                        packages,
                        "--spec",
                        packages,
                        "--with",
                        extras,
                        "-w",
                        extras,
                        "--python",
                        dropped,
                        "-p",
                        dropped));
        String first = take(rest);
        if (packages.isEmpty()) {
            packages.add(first);
        }
        packages.addAll(extras);
        packages.replaceAll(text -> text.replaceFirst("@latest$", "").replaceFirst("@(?=[0-9][\\w.]*$)", "=="));
        for (String text : packages) {
            name(PackageManager.PIP, text);
        }
        return installed(
                PackageManager.PIP, packages, List.of(program(first.replaceFirst("[@=<>~!\\[ ].*", ""))), rest, false);
    }

    private static ClientCommandLine python(Deque<String> rest) throws UnsupportedServer {
        while (QUIET.contains(String.valueOf(rest.peek()))) {
            rest.remove();
        }
        if (!"-m".equals(rest.peek())) {
            return script(PackageManager.PIP, "python3", rest);
        }
        rest.remove();
        String module = program(take(rest));
        String project = module.replaceFirst("\\..*", "").replace('_', '-');
        return installed(PackageManager.PIP, List.of(project), List.of("python3", "-m", module), rest, true);
    }

    private static ClientCommandLine script(PackageManager manager, String interpreter, Deque<String> rest)
            throws UnsupportedServer {
        options(rest, Map.of());
        String script = take(rest);
        rest.push(script.matches("[/~$.].*") ? script : "./" + script);
        return new ClientCommandLine(manager, List.of(), List.of(interpreter), List.copyOf(rest), false);
    }

    private static ClientCommandLine installed(
            PackageManager manager, List<String> packages, List<String> program, Deque<String> rest, boolean guessed)
            throws UnsupportedServer {
        for (String text : packages) {
            if (BRIDGES.contains(name(manager, text))) {
                throw new UnsupportedServer(REMOTE);
            }
        }
        return new ClientCommandLine(manager, List.copyOf(packages), program, List.copyOf(rest), guessed);
    }

    /** Takes the launcher's own options. The value of each one in {@code valued} goes to its list. */
    private static void options(Deque<String> rest, Map<String, List<String>> valued) throws UnsupportedServer {
        while (String.valueOf(rest.peek()).startsWith("-")) {
            String[] option = rest.remove().split("=", 2);
            List<String> values = valued.get(option[0]);
            if (option[0].equals("--")) {
                return;
            } else if (values != null) {
                values.add(option.length == 2 ? option[1] : take(rest));
            } else if (!QUIET.contains(option[0])) {
                throw new UnsupportedServer(
                        "its launcher has " + (option[0].matches("-\\w|--[a-z-]{1,30}") ? option[0] : "an option")
                                + ", which an entry cannot express. Write it by hand; a registry belongs under packages");
            }
        }
    }

    private static String name(PackageManager manager, String text) throws UnsupportedServer {
        try {
            if (Specifier.parse(manager.dialect(), text) instanceof Specifier.Named named) {
                return named.name();
            }
        } catch (IllegalArgumentException e) {
            throw new UnsupportedServer("its package's name cannot be read. Write its entry by hand");
        }
        throw new UnsupportedServer(
                "it is installed from a repository, a URL or a path. Mount a copy of it, or add it to a template");
    }

    private static String program(String text) throws UnsupportedServer {
        if (!text.matches("\\w[\\w.-]{0,100}")) {
            throw new UnsupportedServer("its program's name cannot be read. Write its entry by hand");
        }
        return text;
    }

    private static String bare(String command) {
        return command.toLowerCase(Locale.ROOT).replaceFirst(".*[/\\\\]", "").replaceFirst("\\.(exe|cmd)$", "");
    }

    private static String take(Deque<String> rest) throws UnsupportedServer {
        if (rest.isEmpty()) {
            throw new UnsupportedServer("its command names no server");
        }
        return rest.remove();
    }
}
