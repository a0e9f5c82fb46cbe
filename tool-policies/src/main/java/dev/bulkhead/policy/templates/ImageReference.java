package dev.bulkhead.policy.templates;

import com.google.cloud.tools.jib.registry.RegistryAliasGroup;
import java.net.URI;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An image in an OCI registry.
 *
 * @param version a tag, or a digest if the reference has one
 */
public record ImageReference(URI registry, String repository, String version) {
    private static final int LONGEST = 500;
    private static final Pattern FORM = Pattern.compile("(?<scheme>https?://)?(?<host>[A-Za-z0-9.-]+(:\\d{1,5})?)"
            + "/(?<repository>[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*)"
            + "(:(?<tag>\\w[\\w.-]{0,127}))?(@(?<digest>sha256:[0-9a-f]{64}))?");

    /** Docker takes the first part of a name for a host only if it cannot be an account on Docker Hub. */
    private static final Pattern WITH_HOST = Pattern.compile("(https?://)?(localhost|[^/]*[.:][^/]*)/.*");

    /** Reads it as Docker does. The text may hold a password by mistake, so no error repeats it. */
    public static ImageReference parse(String text) {
        String hub = dockerHub();
        Matcher parts = FORM.matcher(WITH_HOST.matcher(text).matches() ? text : hub + "/" + text);
        if (text.length() > LONGEST || !parts.matches() || !parts.group("host").matches("localhost|.*[.:].*")) {
            throw new IllegalArgumentException("must be [HOST/]NAME in lower case with an optional :TAG or"
                    + " @sha256:DIGEST, as in python:3.13 or registry.example.org/team/tools:1.4. A login goes in"
                    + " login-from-env");
        }
        boolean onHub = RegistryAliasGroup.getAliasesGroup(hub).contains(parts.group("host"));
        String scheme = parts.group("scheme") == null ? "https://" : parts.group("scheme");
        URI registry = URI.create(scheme + (onHub ? hub : parts.group("host")));
        if (registry.getHost() == null || registry.getPort() > 65535) {
            throw new IllegalArgumentException("'" + parts.group("host") + "' is not a host and port");
        }
        String repository = parts.group("repository");
        String tag = parts.group("tag") == null ? "latest" : parts.group("tag");
        return new ImageReference(
                registry,
                onHub && !repository.contains("/") ? "library/" + repository : repository,
                parts.group("digest") == null ? tag : parts.group("digest"));
    }

    /** The host that serves Docker Hub's API, which is Jib's default registry. */
    private static String dockerHub() {
        return com.google.cloud.tools.jib.api.ImageReference.of(null, "any", null)
                .getRegistry();
    }

    public boolean isPinned() {
        return version.startsWith("sha256:");
    }

    @Override
    public String toString() {
        return registry.getAuthority() + "/" + repository + (isPinned() ? "@" : ":") + version;
    }
}
