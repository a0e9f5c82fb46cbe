package dev.bulkhead.policy.templates;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.values.GuestPath;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What a template is to hold.
 *
 * @param reference a shipped template's name, or the file's absolute path
 * @param setup bash scripts, which run in a VM after the packages and the files are in place
 */
public record TemplateFile(
        String reference,
        Base base,
        Map<PackageManager, List<String>> packages,
        List<Copy> files,
        Map<String, String> environment,
        List<String> setup) {

    /** What a template starts from. */
    public sealed interface Base {}

    /** Another template, by name or absolute path. */
    public record Parent(String reference) implements Base {}

    /** An image in a registry. {@code loginVariable} names the variable that holds {@code user:password}. */
    public record Image(ImageReference image, Optional<String> loginVariable) implements Base {}

    /** An image in a tar file, as an OCI layout or as Docker saves it. */
    public record Archive(Path file) implements Base {}

    /** A file or folder of the host's, or else {@code text}, and its place in the template. */
    public record Copy(GuestPath at, Optional<Path> host, String text, OptionalInt mode) {}
}
