package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.net.InetAddress;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;

/** A registry that the operator chose. It prints without its credentials. */
final class Registry {
    private final URI base;
    private final String account;
    private final Supplier<Optional<String>> authorization;
    private final boolean offline;
    private final boolean stock;
    private final Optional<Secret> secret;

    private Registry(
            URI base,
            String account,
            Supplier<Optional<String>> authorization,
            Optional<Secret> secret,
            boolean offline,
            boolean stock) {
        this.secret = secret;
        this.base = base;
        this.account = account;
        this.authorization = authorization;
        this.offline = offline;
        this.stock = stock;
    }

    /** A user and password in the address become Basic credentials. */
    static Registry at(URI address, boolean offline) {
        Optional<String> user = Optional.ofNullable(address.getUserInfo());
        return new Registry(
                baseOf(address),
                user.orElse(""),
                () -> user.map(text -> basic((text.contains(":") ? text : text + ":").getBytes(UTF_8))),
                Optional.empty(),
                offline,
                false);
    }

    /** Without its user, and with one slash at its end. */
    static URI baseOf(URI address) {
        return URI.create(
                address.getScheme() + "://" + address.getRawAuthority().replaceFirst(".*@", "")
                        + address.getRawPath().replaceAll("/+$", "") + "/");
    }

    /** The value is read for each request. With a colon it is a user and password, and otherwise a bearer token. */
    Registry signedInWith(Secret secret, SecretStore secrets) {
        return new Registry(
                base,
                account + accountOf(secret, secrets),
                () -> {
                    byte[] value = secrets.value(secret).reveal();
                    String text = new String(value, UTF_8);
                    return Optional.of(text.contains(":") ? basic(value) : "Bearer " + text);
                },
                Optional.of(secret),
                offline,
                stock);
    }

    /**
     * Naming a variable or a file does not show that a policy holds what another one found there, so the value counts.
     * A command's tokens come and go, and all are of one account.
     */
    private static String accountOf(Secret secret, SecretStore secrets) {
        return secret.source() instanceof Secret.FromCommand command
                ? Hashes.name(command.command()) + command.folder()
                : Hashes.of(secrets.value(secret).reveal());
    }

    /** Two policies can give one name to different servers. */
    Registry pinnedTo(List<InetAddress> addresses) {
        return addresses.isEmpty()
                ? this
                : new Registry(base, account + addresses, authorization, secret, offline, stock);
    }

    /** A folder of it, with the same credentials. */
    Registry below(String folder) {
        return new Registry(resolve(folder), account, authorization, secret, offline, stock);
    }

    /** Marks it as {@link #isStock} if it has the origin that the template's own client would use. */
    Registry whereDefaultIs(URI address) {
        return new Registry(base, account, authorization, secret, offline, isOriginOf(address));
    }

    /** Whether it is the manager's public registry, whose links no publisher can choose. */
    boolean isStock() {
        return stock;
    }

    /** Whether only what is stored may be used. */
    boolean offline() {
        return offline;
    }

    private static String basic(byte[] userAndPassword) {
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

    /** The policy's secret that it is asked with. */
    Optional<Secret> secret() {
        return secret;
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
        return isOriginOf(uri) ? authorization.get() : Optional.empty();
    }

    /** Names a stored thing. What one account fetched is not found with another's credentials, or with none. */
    String key(String kind, String name) {
        return Hashes.name(List.of(base.toString(), account, kind, name));
    }

    @Override
    public String toString() {
        return base.toString().replaceAll("/$", "");
    }
}
