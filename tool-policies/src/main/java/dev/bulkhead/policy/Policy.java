package dev.bulkhead.policy;

import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * A loaded policy. The model can never widen it.
 *
 * @param source a shipped policy's name, or the file's absolute path
 * @param namedFiles host files whose change would change what the policy does: the policy file, the
 *     extra CA, secret files, the programs and scripts of secret commands, and template files with
 *     what they name. Some may not exist
 * @param secrets every secret that is defined, whether or not a tool lists it
 */
public record Policy(
        String source,
        Optional<Path> file,
        List<Path> namedFiles,
        Map<ToolName, ToolPolicy> tools,
        Network network,
        List<Secret> secrets,
        Packages packageSettings,
        Unsafe unsafe,
        Lifecycle lifecycle,
        Operations operations) {
    public ToolPolicy tool(ToolName name) {
        return Objects.requireNonNull(tools.get(name));
    }

    public PackageRules packages(PackageManager manager) {
        return Objects.requireNonNull(packageSettings.rules().get(manager));
    }

    /**
     * Adds mounts to execute, write_file and (read-only) read_file.
     *
     * @throws PolicyException if a place is already taken
     */
    public Policy withMounts(List<Mount> mounts) {
        Map<ToolName, ToolPolicy> widened = new LinkedHashMap<>();
        try {
            tools.forEach((name, tool) -> widened.put(name, tool.withMounts(mounts)));
        } catch (IllegalArgumentException e) {
            throw new PolicyException(source, 0, "--mount: " + e.getMessage());
        }
        return new Policy(
                source,
                file,
                namedFiles,
                Collections.unmodifiableMap(widened),
                network,
                secrets,
                packageSettings,
                unsafe,
                lifecycle,
                operations);
    }
}
