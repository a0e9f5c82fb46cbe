package dev.bulkhead.policy;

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

    /** The text may hold a password by mistake, so no error repeats it. */
    public static ImageReference parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (text.length() > LONGEST || !parts.matches() || !parts.group("host").matches("localhost|.*[.:].*")) {
            throw new IllegalArgumentException("must be HOST/NAME with an optional :TAG or @sha256:DIGEST, as in"
                    + " registry.example.org/team/tools:1.4. There is no default registry, and a login goes in"
                    + " login-from-env");
        }
        String scheme = parts.group("scheme") == null ? "https://" : parts.group("scheme");
        URI registry = URI.create(scheme + parts.group("host"));
        if (registry.getHost() == null || registry.getPort() > 65535) {
            throw new IllegalArgumentException("'" + parts.group("host") + "' is not a host and port");
        }
        String tag = parts.group("tag") == null ? "latest" : parts.group("tag");
        return new ImageReference(
                registry, parts.group("repository"), parts.group("digest") == null ? tag : parts.group("digest"));
    }

    public boolean isPinned() {
        return version.startsWith("sha256:");
    }

    @Override
    public String toString() {
        return registry.getAuthority() + "/" + repository + (isPinned() ? "@" : ":") + version;
    }
}
