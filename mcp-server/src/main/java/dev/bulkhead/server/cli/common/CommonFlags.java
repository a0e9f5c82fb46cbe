package dev.bulkhead.server.cli.common;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.packages.Toolchain;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.protocol.Caller;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that every command takes. */
public final class CommonFlags {
    @Option(names = "--policy", paramLabel = "FILE", description = "A policy file, or the name of a shipped policy.")
    private @Nullable String policy;

    @Option(
            names = "--state-dir",
            paramLabel = "DIR",
            description = "Where sandboxes and tokens are kept. Default: ~/.local/state/bulkhead.")
    private @Nullable String stateDir;

    @Option(
            names = "--mount",
            paramLabel = "HOST:GUEST[:ro|rw|review]",
            description = "Shows a host folder to the tools, read-only unless rw is given. May be repeated.")
    private List<String> mounts = new ArrayList<>();

    @Option(
            names = "--toolchain",
            paramLabel = "NAME",
            description = "c, go, java or rust: gives execute that template, and its packages through the cache.")
    private @Nullable String toolchain;

    /** Reads words that are nothing but pairs of one of these flags and its value. Any other form is left to picocli. */
    public static Optional<CommonFlags> ofPairs(List<String> words) {
        CommonFlags flags = new CommonFlags();
        for (int i = 0; i < words.size(); i += 2) {
            String flag = words.get(i);
            if (i + 1 == words.size() || words.get(i + 1).startsWith("-")) {
                return Optional.empty();
            } else if (flag.equals("--policy") && flags.policy == null) {
                flags.policy = words.get(i + 1);
            } else if (flag.equals("--state-dir") && flags.stateDir == null) {
                flags.stateDir = words.get(i + 1);
            } else if (flag.equals("--toolchain") && flags.toolchain == null) {
                flags.toolchain = words.get(i + 1);
            } else if (flag.equals("--mount")) {
                flags.mounts.add(words.get(i + 1));
            } else {
                return Optional.empty();
            }
        }
        return Optional.of(flags);
    }

    /** Adds a project under review, and fills in the policy and the toolchain where the flags leave them open. */
    public void addProject(Path folder, Optional<Toolchain> found) {
        mounts.add(folder + ":" + GuestPath.WORKSPACE + ":review");
        policy = policy == null ? "coding-agent" : policy;
        toolchain = toolchain().or(() -> found).map(Toolchain::template).orElse(null);
    }

    /** The policy, with the mounts and the toolchain of the flags. */
    public Policy policy() {
        return policy(Optional.empty());
    }

    public Policy policy(Optional<String> instead) {
        Policy loaded = instead.or(() -> Optional.ofNullable(policy))
                .map(PolicyLoader::load)
                .orElseGet(PolicyLoader::builtIn)
                .withMounts(mounts());
        return toolchain().map(loaded::withToolchain).orElse(loaded);
    }

    public Optional<Toolchain> toolchain() {
        try {
            return Optional.ofNullable(toolchain).map(Toolchain::named);
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "--toolchain: " + e.getMessage() + ".", e);
        }
    }

    public Path stateDir() {
        return stateDir == null ? defaultStateDir(System.getenv()) : absolute(stateDir);
    }

    static Path defaultStateDir(Map<String, String> environment) {
        return xdgFolder(environment, "XDG_STATE_HOME", ".local/state");
    }

    static Path xdgFolder(Map<String, String> environment, String variable, String belowHome) {
        // The XDG specification says to ignore a relative path.
        String xdg = environment.getOrDefault(variable, "");
        return (xdg.startsWith("/") ? Path.of(xdg) : home(environment).resolve(belowHome)).resolve("bulkhead");
    }

    /** The caller without HTTP. Its user stands for the policy and the mounts, so two projects share no sandbox. */
    public Caller localCaller() {
        List<String> project = new ArrayList<>(mountFlags());
        project.sort(null);
        project.add(policy == null ? "default" : policyFlag(policy));
        // A sandbox keeps the template that it first used.
        toolchain().ifPresent(chosen -> project.add(chosen.template()));
        return new Caller("local", Hashes.name(project));
    }

    /** The flags that were given, in a form that means the same in any folder. */
    public List<String> asArguments() {
        List<String> arguments = new ArrayList<>();
        if (policy != null) {
            arguments.addAll(List.of("--policy", policyFlag(policy)));
        }
        if (stateDir != null) {
            arguments.addAll(List.of("--state-dir", stateDir().toString()));
        }
        mountFlags().forEach(mount -> arguments.addAll(List.of("--mount", mount)));
        toolchain().ifPresent(chosen -> arguments.addAll(List.of("--toolchain", chosen.template())));
        return arguments;
    }

    public boolean setsPolicyOrMounts() {
        return policy != null || toolchain != null || !mounts.isEmpty();
    }

    public List<Mount> mounts() {
        try {
            return mounts.stream().map(Mount::parseFlag).toList();
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "--mount: " + e.getMessage(), e);
        }
    }

    private List<String> mountFlags() {
        return mounts().stream().map(Mount::toFlag).toList();
    }

    private static String policyFlag(String nameOrPath) {
        return PolicyLoader.shippedNames().contains(nameOrPath)
                ? nameOrPath
                : absolute(nameOrPath).toString();
    }

    // A client starts the server without a shell, so nothing else would expand the tilde.
    public static Path absolute(String path) {
        String expanded = path.equals("~") || path.startsWith("~/") ? home(System.getenv()) + path.substring(1) : path;
        return Path.of(expanded).toAbsolutePath().normalize();
    }

    private static Path home(Map<String, String> environment) {
        String home = environment.getOrDefault("HOME", "");
        return Path.of(home.startsWith("/") ? home : System.getProperty("user.home"));
    }
}
