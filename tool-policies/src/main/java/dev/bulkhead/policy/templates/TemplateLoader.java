package dev.bulkhead.policy.templates;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.templates.TemplateFile.Copy;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.HostPaths;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.DocumentException;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import dev.bulkhead.policy.yaml.YamlReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Loads template files, and throws {@link PolicyException} for one that cannot be used. */
public final class TemplateLoader {
    /** How many template files may stand on one another. */
    public static final int LONGEST_CHAIN = 8;

    private static final int LARGEST_FILE = 1 << 20;
    private static final List<String> BASES = List.of("from", "debian", "image", "image-archive");
    private static final AllowedKeys TOP = AllowedKeys.of(
                    "version",
                    "from",
                    "debian",
                    "image",
                    "image-archive",
                    "login-from-env",
                    "apt",
                    "pip",
                    "npm",
                    "files",
                    "environment",
                    "setup")
            .refusing("every template boots the kernel of 'base'. Remove this key", "kernel");
    private static final AllowedKeys COPY = AllowedKeys.of("at", "host", "text", "mode");
    private static final Set<String> COVERED = Set.of("workspace", "tmp", "run", "dev", "proc", "sys");
    private static final String VARIABLE = "[A-Za-z_]\\w*";

    private TemplateLoader() {}

    public static boolean isName(String reference) {
        return reference.matches("[a-z0-9][a-z0-9-]{0,62}");
    }

    /** A name as it is, or a file's absolute path. A name is never a file, so no file can pose as a shipped template. */
    public static String reference(String text, Path folder) {
        if (isName(text)) {
            return text;
        }
        if (!text.contains("/") && !text.matches(".*\\.ya?ml")) {
            throw new IllegalArgumentException("'" + text + "' is neither a template's name (lower-case letters, digits"
                    + " and hyphens) nor a file (with a / or ending in .yaml)");
        }
        return HostPaths.resolve(text, folder).toString();
    }

    /** The template's file, those that it stands on, and all that they copy from the host. A name has none. */
    public static List<Path> namedFiles(String reference) {
        List<Path> named = new ArrayList<>();
        List<String> chain = new ArrayList<>();
        for (String next = reference; !isName(next); ) {
            chain.add(next);
            if (chain.size() > LONGEST_CHAIN) {
                throw new PolicyException(
                        reference,
                        0,
                        "from: the templates form a circle, or a chain of more than " + LONGEST_CHAIN + ": "
                                + String.join(", ", chain.stream().distinct().toList()));
            }
            TemplateFile file = load(Path.of(next));
            named.add(Path.of(next));
            file.files().forEach(copy -> copy.host().ifPresent(named::add));
            if (file.base() instanceof TemplateFile.Archive archive) {
                named.add(archive.file());
            }
            next = file.base() instanceof TemplateFile.Parent parent ? parent.reference() : "base";
        }
        return named;
    }

    public static TemplateFile load(Path file) {
        String problem;
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_FILE + 1);
            if (bytes.length <= LARGEST_FILE) {
                return parse(bytes, file.toString());
            }
            problem = "is larger than " + ByteSize.ofBytes(LARGEST_FILE) + ", the limit for a template file";
        } catch (NoSuchFileException e) {
            problem = "no such template file";
        } catch (IOException e) {
            problem = "cannot be read as a template file: " + e;
        }
        throw new PolicyException(file.toString(), 0, problem);
    }

    /** Relative paths start at the folder of {@code reference}. */
    public static TemplateFile parse(byte[] yaml, String reference) {
        try {
            return read(YamlReader.read(yaml), reference, Path.of(reference).resolveSibling(""));
        } catch (DocumentException e) {
            throw new PolicyException(reference, e.line(), e.problem());
        }
    }

    private static TemplateFile read(YamlNode document, String reference, Path folder) {
        Section top = document.section(TOP);
        top.find("version").ifPresent(version -> version.integer(1, 1));
        Map<PackageManager, List<String>> packages = new EnumMap<>(PackageManager.class);
        for (PackageManager manager : PackageManager.installable()) {
            packages.put(manager, top.list(manager.id(), node -> node.as(TemplateLoader::specifier)));
        }
        Map<String, String> environment = new TreeMap<>();
        top.get("environment").entries().forEach((name, value) -> {
            if (!name.matches(VARIABLE)) {
                throw value.error("a variable's name has only letters, digits and underscores");
            }
            environment.put(name, value.as(TemplateLoader::withoutNul));
        });
        return new TemplateFile(
                reference,
                base(top, folder),
                Collections.unmodifiableMap(packages),
                top.list("files", node -> copy(node, folder)),
                Collections.unmodifiableMap(environment),
                top.list("setup", node -> node.as(TemplateLoader::withoutNul)));
    }

    private static TemplateFile.Base base(Section top, Path folder) {
        List<String> given =
                BASES.stream().filter(key -> top.find(key).isPresent()).toList();
        if (given.size() > 1) {
            throw top.get(given.get(1)).error("a template has one base, and '" + given.get(0) + "' is another");
        }
        Optional<YamlNode> login = top.find("login-from-env");
        if (login.isPresent()
                && (!given.contains("image") || !login.get().text().matches(VARIABLE))) {
            throw login.get().error("must be the name of a variable that holds user:password, and goes with 'image'");
        }
        if (given.isEmpty()) {
            return new TemplateFile.Parent("base");
        }
        YamlNode node = top.get(given.get(0));
        return switch (given.get(0)) {
            case "from" -> new TemplateFile.Parent(node.as(text -> reference(text, folder)));
            case "image" -> new TemplateFile.Image(node.as(ImageReference::parse), login.map(YamlNode::text));
            case "image-archive" -> new TemplateFile.Archive(node.as(text -> HostPaths.resolve(text, folder)));
            default -> {
                if (!node.text().equals("trixie")) {
                    throw node.error("the only code name is trixie, the release of 'base'. For another, give an image");
                }
                yield new TemplateFile.Parent("base");
            }
        };
    }

    private static Copy copy(YamlNode node, Path folder) {
        Section section = node.section(COPY);
        if (Stream.of("host", "text")
                        .filter(key -> section.find(key).isPresent())
                        .count()
                != 1) {
            throw node.error("needs one of 'host' and 'text'");
        }
        GuestPath at = section.require("at").as(GuestPath::parse);
        if (at.names().isEmpty() || COVERED.contains(at.names().get(0))) {
            throw section.get("at").error("a VM has its own " + at + ". Choose a place such as /opt or /etc");
        }
        return new Copy(
                at,
                section.find("host").map(host -> host.as(text -> HostPaths.resolve(text, folder))),
                section.find("text").map(YamlNode::text).orElse(""),
                section.find("mode").map(mode -> mode.as(TemplateLoader::mode)).orElse(OptionalInt.empty()));
    }

    private static OptionalInt mode(String text) {
        if (!text.matches("0?[0-7]{3}")) {
            throw new IllegalArgumentException("must be three octal digits, such as 755");
        }
        return OptionalInt.of(Integer.parseInt(text, 8));
    }

    private static String specifier(String text) {
        if (!text.matches("[\\w@][\\w@/.,:+*^~!<>=|\\[\\] -]{0,299}") || text.contains(":/")) {
            throw new IllegalArgumentException("'" + text + "' is not a package. Give a name, with a version if you"
                    + " like. Flags, URLs and paths belong in a setup command");
        }
        return text;
    }

    private static String withoutNul(String text) {
        if (text.indexOf('\0') >= 0) {
            throw new IllegalArgumentException("contains a NUL character");
        }
        return text;
    }
}
