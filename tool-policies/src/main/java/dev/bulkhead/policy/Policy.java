package dev.bulkhead.policy;

import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Packages;
import dev.bulkhead.policy.packages.Toolchain;
import dev.bulkhead.policy.tools.CustomTool;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.tools.Program;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.values.ToolName;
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
 * @param tools the rights of the built-in tools, the custom tools and the hosted servers, disabled ones too
 * @param secrets every secret that is defined, whether or not a tool lists it
 * @param hostSecrets those with which the host itself logs in, at a proxy or a registry
 */
public record Policy(
        String source,
        Optional<Path> file,
        List<Path> namedFiles,
        Map<ToolName, ToolPolicy> tools,
        Map<ToolName, CustomTool> customTools,
        Map<ToolName, HostedServer> servers,
        Network network,
        List<Secret> secrets,
        List<Secret> hostSecrets,
        Packages packageSettings,
        Unsafe unsafe,
        Lifecycle lifecycle,
        Operations operations) {
    /** Whether the two differ at most in their {@link #operations}. */
    public boolean grantsTheSameAs(Policy other) {
        return equals(other.with(other.tools, other.packageSettings, operations));
    }

    private Policy with(Map<ToolName, ToolPolicy> rights, Packages packages, Operations instead) {
        return new Policy(
                source,
                file,
                namedFiles,
                Collections.unmodifiableMap(rights),
                customTools,
                servers,
                network,
                secrets,
                hostSecrets,
                packages,
                unsafe,
                lifecycle,
                instead);
    }

    public ToolPolicy tool(ToolName name) {
        return Objects.requireNonNull(tools.get(name));
    }

    /** What a custom tool or a hosted server runs. */
    public Optional<Program> program(ToolName name) {
        return Optional.ofNullable(customTools.get(name))
                .map(CustomTool::program)
                .or(() -> Optional.ofNullable(servers.get(name)).map(HostedServer::program));
    }

    /** Host paths that hold the code of custom tools and hosted servers, and that no mount may let a guest change. */
    public List<Path> codeOnHost() {
        return CodePlaces.onHost(this);
    }

    /** Whether the name means Bulkhead's edit_file. An operator's tool that has or may have that name keeps it. */
    public boolean isEditFile(String offeredName) {
        return offeredName.equals(ToolName.EDIT_FILE)
                && !customTools.containsKey(new ToolName(offeredName))
                && servers.values().stream()
                        .noneMatch(server -> offeredName.startsWith(server.prefix())
                                && server.allows(
                                        offeredName.substring(server.prefix().length())));
    }

    /** Whether a person is asked before each call of the tool that clients know by this name. */
    public boolean needsApproval(String offeredName) {
        if (isEditFile(offeredName)) {
            return tool(ToolName.READ_FILE).approve()
                    || tool(ToolName.WRITE_FILE).approve();
        }
        ToolPolicy tool = tools.get(new ToolName(offeredName));
        return (tool != null && tool.approve())
                || (offeredName.equals("sandbox") && lifecycle.approveActions())
                || servers.values().stream()
                        .anyMatch(server -> offeredName.startsWith(server.prefix())
                                && server.needsApproval(
                                        offeredName.substring(server.prefix().length())));
    }

    /** One for each host folder under review, at execute's place for it, and as strict as any tool's. */
    public List<Mount> reviewedMounts() {
        Map<Path, Mount> byHost = new LinkedHashMap<>();
        tools.values().stream()
                .filter(ToolPolicy::enabled)
                .flatMap(tool -> tool.mounts().stream())
                .filter(Mount::reviewed)
                .forEach(mount -> byHost.merge(mount.host(), mount, Mount::asStrictAs));
        return List.copyOf(byHost.values());
    }

    public PackageRules packages(PackageManager manager) {
        return Objects.requireNonNull(packageSettings.rules().get(manager));
    }

    /**
     * Adds mounts to execute, write_file and (read-only) read_file.
     *
     * @throws PolicyException if a place is already taken, or a mount would let the model change a tool's code
     */
    public Policy withMounts(List<Mount> mounts) {
        Map<ToolName, ToolPolicy> widened = new LinkedHashMap<>();
        try {
            tools.forEach((name, tool) -> widened.put(name, name.isBuiltIn() ? tool.withMounts(mounts) : tool));
            return CodePlaces.checked(with(widened, packageSettings, operations));
        } catch (IllegalArgumentException e) {
            throw new PolicyException(source, 0, "--mount: " + e.getMessage());
        }
    }

    /** Gives execute the toolchain's template, unless the policy chooses one, and names the toolchain's packages. */
    public Policy withToolchain(Toolchain toolchain) {
        Map<ToolName, ToolPolicy> changed = new LinkedHashMap<>(tools);
        ToolPolicy execute = tool(ToolName.EXECUTE);
        if (execute.template().equals("base")) {
            changed.put(ToolName.EXECUTE, execute.withTemplate(toolchain.template()));
        }
        return with(changed, toolchain.manager().map(packageSettings::naming).orElse(packageSettings), operations);
    }
}
