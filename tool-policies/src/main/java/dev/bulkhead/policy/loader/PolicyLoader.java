package dev.bulkhead.policy.loader;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.HostPaths;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.yaml.DocumentException;
import dev.bulkhead.policy.yaml.YamlNode;
import dev.bulkhead.policy.yaml.YamlReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Loads policies. Every method throws {@link PolicyException} for one that cannot be used. */
public final class PolicyLoader {
    private static final int LARGEST_FILE = 1 << 20;
    private static final List<String> SHIPPED = List.of("default", "offline", "coding-agent", "data-analyst", "e2b");

    private PolicyLoader() {}

    /** The policy named {@code default}. It needs no YAML parser, which keeps the usual start quick. */
    public static Policy builtIn() {
        return PolicyReader.read(YamlNode.empty(), "default", Optional.empty());
    }

    public static List<String> shippedNames() {
        return SHIPPED;
    }

    /** A shipped policy's file, with its comments. */
    public static String shippedText(String name) {
        if (!SHIPPED.contains(name)) {
            throw new PolicyException(name, 0, "no shipped policy has this name. Use " + String.join(", ", SHIPPED));
        }
        return new String(resource(name + ".yaml"), UTF_8);
    }

    /** A shipped name always means the shipped policy, so a file in the current folder cannot pose as it. */
    public static Policy load(String nameOrPath) {
        if (SHIPPED.contains(nameOrPath)) {
            return parse(resource(nameOrPath + ".yaml"), nameOrPath, Optional.empty());
        }
        try {
            return load(HostPaths.resolve(nameOrPath, Path.of("")));
        } catch (IllegalArgumentException e) {
            throw new PolicyException(nameOrPath, 0, String.valueOf(e.getMessage()));
        }
    }

    public static Policy load(Path path) {
        Path file = path.toAbsolutePath().normalize();
        return parse(contents(file), file.toString(), Optional.of(file));
    }

    /** The JSON Schema of a policy file, for editors. */
    public static String schema() {
        return new String(resource("policy.schema.json"), UTF_8);
    }

    private static Policy parse(byte[] bytes, String source, Optional<Path> file) {
        try {
            return PolicyReader.read(YamlReader.read(bytes), source, file);
        } catch (DocumentException e) {
            throw new PolicyException(
                    source,
                    e.line(),
                    e.unknownKey().flatMap(MisplacedKey::problem).orElse(e.problem()));
        }
    }

    private static byte[] contents(Path file) {
        String problem;
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_FILE + 1);
            if (bytes.length <= LARGEST_FILE) {
                return bytes;
            }
            problem = "is larger than " + ByteSize.ofBytes(LARGEST_FILE) + ", the limit for a policy";
        } catch (NoSuchFileException e) {
            problem = "no such file. Give a YAML file, or one of the shipped policies: " + String.join(", ", SHIPPED);
        } catch (AccessDeniedException e) {
            problem = "cannot be read: permission denied";
        } catch (IOException e) {
            problem = "cannot be read: " + e.getMessage();
        }
        throw new PolicyException(file.toString(), 0, problem);
    }

    private static byte[] resource(String name) {
        try (InputStream in = PolicyLoader.class.getResourceAsStream("/dev/bulkhead/policy/shipped/" + name)) {
            return Objects.requireNonNull(in, name + " is missing from the jar").readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
