package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Hashes;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A registry that the operator chose. It prints without its credentials. */
final class Registry {
    private final URI base;
    private final @Nullable String authorization;

    private Registry(URI base, @Nullable String authorization) {
        this.base = base;
        this.authorization = authorization;
    }

    /** A user and password in the address become Basic credentials. */
    static Registry at(URI address) {
        String path = address.getRawPath().replaceAll("/+$", "") + "/";
        String authority = address.getRawAuthority().replaceFirst(".*@", "");
        String user = address.getUserInfo();
        return new Registry(
                URI.create(address.getScheme() + "://" + authority + path),
                user == null ? null : basic((user.contains(":") ? user : user + ":").getBytes(UTF_8)));
    }

    static String basic(byte[] userAndPassword) {
        return "Basic " + Base64.getEncoder().encodeToString(userAndPassword);
    }

    static int port(URI uri) {
        return uri.getPort() >= 0 ? uri.getPort() : isSecure(uri) ? 443 : 80;
    }

    static boolean isSecure(URI uri) {
        return "https".equalsIgnoreCase(uri.getScheme());
    }

    static String origin(URI uri) {
        return (uri.getScheme() + "://" + uri.getHost() + ":" + port(uri)).toLowerCase(Locale.ROOT);
    }

    URI base() {
        return base;
    }

    /** {@code path} is made of parsed names only. */
    URI resolve(String path) {
        return URI.create(base + path);
    }

    boolean isOriginOf(URI uri) {
        return origin(base).equals(origin(uri));
    }

    Optional<String> authorizationFor(URI uri) {
        return isOriginOf(uri) ? Optional.ofNullable(authorization) : Optional.empty();
    }

    /** Names a stored thing. What one account fetched is not found with another's credentials, or with none. */
    String key(String kind, String name) {
        return Hashes.name(List.of(base.toString(), String.valueOf(authorization), kind, name));
    }

    @Override
    public String toString() {
        return base.toString().replaceAll("/$", "");
    }
}
