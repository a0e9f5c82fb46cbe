package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.HideGlob;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.mounts.Protection;
import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.policy.tools.Accelerator;
import dev.bulkhead.policy.tools.GuestUser;
import dev.bulkhead.policy.tools.Isolation;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.tools.Vmm;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.HostPaths;
import dev.bulkhead.policy.values.ToolKind;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads {@code defaults} and {@code tools}, and lays each tool over the defaults. */
final class ToolsReader {
    private static final AllowedKeys VM =
            AllowedKeys.of("isolation", "vmm", "accelerator", "user", "ephemeral", "limits");
    private static final AllowedKeys WITH_FILES = VM.and("template", "workspace", "mounts", "hide");
    private static final AllowedKeys DEFAULTS = WITH_FILES.refusing(
            "cannot be a default: it is granted to one tool at a time. Move it under tools.execute",
            "secrets",
            "egress",
            "packages",
            "env",
            "sudo",
            "ports");
    private static final AllowedKeys EXECUTE =
            WITH_FILES.and("enabled", "approve", "secrets", "egress", "packages", "env", "sudo", "ports", "templates");
    private static final AllowedKeys FILE_TOOL = WITH_FILES
            .and("enabled", "approve")
            .refusing(
                    "this tool runs no programs, so it has no use for this. Move it under tools.execute",
                    "secrets",
                    "egress",
                    "packages",
                    "env",
                    "sudo",
                    "ports");
    private static final AllowedKeys INSTALLER = VM.and("enabled", "approve")
            .refusing("packages are installed on the template of execute. Remove this key", "template")
            .refusing(
                    "the installer runs packages' own code, so it gets no files, no secrets and only the package cache. Remove this key",
                    "workspace",
                    "mounts",
                    "hide",
                    "secrets",
                    "egress");
    private static final AllowedKeys TOOLS = AllowedKeys.of(
                    "execute", "read_file", "write_file", "install_package", "sandbox")
            .refusing("edit_file has the settings of write_file. Put them there", "edit_file");
    private static final AllowedKeys MOUNT = AllowedKeys.of("host", "at", "access", "hide", "unprotect");

    private enum PackageAccess {
        NONE,
        CACHE
    }

    /** What depends on the kind of tool, and not on the layer below. */
    private record Given(
            String template, Access workspace, List<Mount> mounts, List<Secret> secrets, boolean approve) {}

    private final Path folder;
    private final SecretsReader secrets;
    private final Section defaultSection;
    private final ToolPolicy defaults;

    ToolsReader(YamlNode defaults, Path folder, SecretsReader secrets) {
        this.folder = folder;
        this.secrets = secrets;
        ToolPolicy builtIn = new ToolPolicy(
                ToolName.EXECUTE,
                ToolKind.BUILT_IN,
                true,
                false,
                "base",
                Map.of(),
                Isolation.MICROVM,
                Vmm.QEMU,
                Accelerator.AUTO,
                GuestUser.SANDBOX,
                false,
                List.of(),
                false,
                Limits.DEFAULT,
                Access.READ_WRITE,
                List.of(),
                List.of(),
                List.of(),
                EgressPolicy.none(ToolName.EXECUTE, ToolKind.BUILT_IN),
                false,
                Map.of());
        this.defaultSection = defaults.section(DEFAULTS);
        this.defaults = layer(ToolName.EXECUTE, defaultSection, builtIn, builtIn.template(), List.of());
    }

    Map<ToolName, ToolPolicy> read(YamlNode node) {
        Section section = node.section(TOOLS);
        // Read again because a tool's own hide list replaces that of the defaults.
        List<Mount> inherited = mounts(defaultSection.get("mounts"), Access.READ_WRITE);
        Map<ToolName, ToolPolicy> tools = new LinkedHashMap<>();
        for (ToolName name : ToolName.BUILT_IN) {
            AllowedKeys keys = name.equals(ToolName.EXECUTE)
                    ? EXECUTE
                    : name.equals(ToolName.INSTALL_PACKAGE) ? INSTALLER : FILE_TOOL;
            ToolPolicy lender =
                    name.equals(ToolName.INSTALL_PACKAGE) ? tools.getOrDefault(ToolName.EXECUTE, defaults) : defaults;
            tools.put(name, layer(name, section.get(name.id()).section(keys), defaults, lender.template(), inherited));
        }
        return Collections.unmodifiableMap(tools);
    }

    /** A custom tool or a hosted server. It inherits no files, and gets {@code more} secrets beside those that it lists. */
    ToolPolicy own(ToolName name, ToolKind kind, Section own, boolean approve, List<Secret> more) {
        return layer(name, kind, own, defaults, new Given(defaults.template(), Access.NONE, List.of(), more, approve));
    }

    private ToolPolicy layer(ToolName name, Section own, ToolPolicy below, String template, List<Mount> inherited) {
        Given given = new Given(template, below.workspace(), inherited, List.of(), own.flag("approve", false));
        return layer(name, ToolKind.BUILT_IN, own, below, given);
    }

    private ToolPolicy layer(ToolName name, ToolKind kind, Section own, ToolPolicy below, Given given) {
        Access ceiling = ToolPolicy.ceiling(name);
        boolean builtIn = kind == ToolKind.BUILT_IN;
        Isolation isolation = isolation(name, own, below);
        GuestUser user =
                own.find("user").map(node -> node.choice(GuestUser.class)).orElse(below.user());
        if (isolation == Isolation.PROCESS && user == GuestUser.ROOT) {
            throw own.find("user")
                    .orElseGet(() -> own.get("isolation"))
                    .error("'isolation: process' has no root user. Write 'user: sandbox', or 'isolation: microvm'");
        }
        boolean sudo = name.equals(ToolName.EXECUTE) && own.flag("sudo", false);
        if (isolation == Isolation.PROCESS && sudo) {
            throw own.get("sudo")
                    .error(
                            "'isolation: process' has no root user to become. Remove this key, or write 'isolation: microvm'");
        }
        List<Secret> granted = Stream.concat(
                        own.find("secrets").stream()
                                .flatMap(node -> node.items().stream())
                                .map(secrets::named),
                        given.secrets().stream())
                .distinct()
                .toList();
        return new ToolPolicy(
                name,
                kind,
                own.flag("enabled", true),
                given.approve(),
                own.find("template")
                        .map(node -> node.as(text -> TemplateLoader.reference(text, folder)))
                        .orElse(given.template()),
                templates(own),
                isolation,
                own.find("vmm").map(node -> node.choice(Vmm.class)).orElse(below.vmm()),
                own.find("accelerator")
                        .map(node -> node.choice(Accelerator.class))
                        .orElse(below.accelerator()),
                user,
                sudo,
                ports(own, below),
                builtIn ? own.flag("ephemeral", below.ephemeral()) : kind == ToolKind.CUSTOM,
                LimitsReader.over(below.limits(), own.get("limits")),
                own.find("workspace").map(node -> access(node, ceiling)).orElse(given.workspace()),
                own.find("mounts").map(node -> mounts(node, ceiling)).orElse(given.mounts()),
                own.find("hide").map(ToolsReader::hide).orElse(below.hide()),
                granted,
                own.find("egress")
                        .map(node -> NetworkReader.egress(name, kind, node))
                        .orElseGet(() -> EgressPolicy.none(name, kind)),
                builtIn
                        && own.find("packages")
                                .map(node -> node.choice(PackageAccess.class))
                                .equals(Optional.of(PackageAccess.CACHE)),
                own.find("env")
                        .filter(node -> builtIn)
                        .map(node -> EnvironmentReader.read(node, granted))
                        .orElse(Map.of()));
    }

    private Map<String, String> templates(Section own) {
        Map<String, String> templates = new LinkedHashMap<>();
        own.find("templates").map(YamlNode::entries).orElse(Map.of()).forEach((name, node) -> {
            if (!name.matches("[A-Za-z0-9][A-Za-z0-9_.:/-]{0,127}")) {
                throw node.error(
                        "a template's name here is 1 to 128 letters, digits and any of . _ - : /, beginning with a letter or a digit");
            }
            templates.put(name, node.as(text -> TemplateLoader.reference(text, folder)));
        });
        return Collections.unmodifiableMap(templates);
    }

    private static List<Integer> ports(Section own, ToolPolicy below) {
        List<Integer> ports = own.find("ports").stream()
                .flatMap(list -> list.items().stream())
                .map(node -> node.integer(1, 65535))
                .toList();
        if (!ports.isEmpty() && own.flag("ephemeral", below.ephemeral())) {
            throw own.get("ports")
                    .error(
                            "an ephemeral VM ends with its call, and leaves no server to open. Remove this key, or write 'ephemeral: false'");
        }
        return ports.stream().distinct().toList();
    }

    private static Isolation isolation(ToolName name, Section own, ToolPolicy below) {
        Optional<Isolation> given = own.find("isolation").map(node -> node.choice(Isolation.class));
        if (!name.equals(ToolName.INSTALL_PACKAGE)) {
            return given.orElse(below.isolation());
        }
        if (given.equals(Optional.of(Isolation.PROCESS))) {
            throw own.get("isolation")
                    .error(
                            "the installer runs packages' own code as root, so it always has a microVM. Remove this key");
        }
        return Isolation.MICROVM;
    }

    private static Access access(YamlNode node, Access ceiling) {
        Access access =
                switch (node.text()) {
                    case "ro" -> Access.READ_ONLY;
                    case "rw" -> Access.READ_WRITE;
                    default -> node.choice(Access.class);
                };
        if (access.atMost(ceiling) != access) {
            throw node.error("this tool can have at most " + ceiling.id() + " access. Write '" + ceiling.id() + "'");
        }
        return access;
    }

    /** A mount's words for access. */
    private enum MountAccess {
        READ_ONLY,
        READ_WRITE,
        REVIEW
    }

    private static boolean isReview(YamlNode access) {
        return !List.of("ro", "rw", "none").contains(access.text())
                && access.choice(MountAccess.class) == MountAccess.REVIEW;
    }

    private static List<HideGlob> hide(YamlNode list) {
        return list.items().stream().map(node -> node.as(HideGlob::parse)).toList();
    }

    private List<Mount> mounts(YamlNode list, Access ceiling) {
        List<Mount> mounts = new ArrayList<>();
        for (YamlNode item : list.items()) {
            if (item.isScalar()) {
                throw item.error("must be a map, as in {host: ./data, at: /data, access: read-only}");
            }
            Section section = item.section(MOUNT);
            Optional<YamlNode> given = section.find("access");
            boolean reviewed = given.filter(ToolsReader::isReview).isPresent();
            mounts.add(item.checked(() -> {
                Mount mount = new Mount(
                        section.require("host").as(text -> HostPaths.resolve(text, folder)),
                        section.require("at").as(GuestPath::parse),
                        reviewed
                                ? Access.READ_WRITE
                                : given.map(node -> access(node, ceiling)).orElse(Access.READ_ONLY),
                        reviewed,
                        hide(section.get("hide")),
                        Set.copyOf(section.list("unprotect", node -> node.choice(Protection.class))));
                ToolPolicy.checkFree(mounts, mount);
                return mount;
            }));
        }
        return mounts;
    }
}
