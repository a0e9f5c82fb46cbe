package dev.bulkhead.server.transfer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import java.net.URI;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The links that a server has given out. They end with it. */
public final class Links {
    public static final String PATH = "/links/";

    /** The name of the query parameter, and of the cookie, that holds a preview's key. */
    public static final String PREVIEW_KEY = "bulkhead_preview";

    static final Duration FOR_FILES = Duration.ofMinutes(10);
    static final Duration FOR_PREVIEWS = Duration.ofHours(1);
    static final int MAX_FOR_EACH_OWNER = 256;

    /** Where links are served. {@code previews} is the address under whose host each preview gets a name. */
    public record Site(URI origin, Optional<URI> previews) {}

    private static final class Randomness {
        static final SecureRandom SOURCE = new SecureRandom();
    }

    private final InstantSource clock;

    /** Oldest first. A file's link is under the hash of its key, and a preview under its label. */
    private final Map<String, Link> open = new LinkedHashMap<>();

    private volatile Supplier<Site> site = () -> {
        throw new Fault(
                Fault.Code.DENIED,
                "A link lasts only as long as its server, and this command is about to end. Ask through a client or with --url, or use `bulkhead sandbox cp` and `forward`.");
    };

    public Links(InstantSource clock) {
        this.clock = clock;
    }

    /** {@code where} is asked whenever a link is made, and may start a listener the first time. */
    public void serveAt(Supplier<Site> where) {
        site = where;
    }

    public Link toFile(SandboxAction kind, Bearer bearer, GuestPath path) {
        Site unused = site.get();
        Link link =
                new Link(kind, bearer, random(32), path, 0, "", clock.instant().plus(FOR_FILES));
        add(hash(link.key()), link);
        return link;
    }

    /** Asked again for the same port, it renews the preview, so that an open page goes on. */
    public Link toPort(Policy policy, Bearer bearer, int port) {
        PortDoor.requireListed(policy, port);
        URI unused = previewSite();
        synchronized (this) {
            Optional<Link> last = previewsOf(bearer.sandbox()).stream()
                    .filter(link -> link.port() == port && link.bearer().equals(bearer))
                    .findFirst();
            Link link = new Link(
                    SandboxAction.PREVIEW,
                    bearer,
                    last.map(Link::key).orElseGet(() -> random(32)),
                    new GuestPath(List.of()),
                    port,
                    last.map(Link::label).orElseGet(() -> random(12)),
                    clock.instant().plus(FOR_PREVIEWS));
            add(link.label(), link);
            return link;
        }
    }

    /** An owner at the limit loses their own oldest link, never another's. */
    private synchronized void add(String name, Link link) {
        open.remove(name);
        open.values().removeIf(this::hasExpired);
        Owner owner = link.bearer().sandbox().owner();
        List<Link> own = open.values().stream()
                .filter(other -> other.bearer().sandbox().owner().equals(owner))
                .toList();
        if (own.size() >= MAX_FOR_EACH_OWNER) {
            end(own.get(0));
        }
        open.put(name, link);
    }

    public String urlOf(Link link) {
        return link.kind() == SandboxAction.PREVIEW
                ? originOf(link) + "/?" + PREVIEW_KEY + "=" + link.key()
                : site.get().origin() + PATH + link.key();
    }

    public String originOf(Link preview) {
        URI base = previewSite();
        return base.getScheme() + "://" + preview.label() + "." + base.getRawAuthority();
    }

    private URI previewSite() {
        return site.get()
                .previews()
                .orElseThrow(
                        () -> new Fault(
                                Fault.Code.HOST_NOT_READY,
                                "Each preview needs a host name of its own, and this server has none to give. The operator can start it with --preview-url."));
    }

    public synchronized Optional<Link> fileLink(String key) {
        return Optional.ofNullable(open.get(hash(key))).filter(link -> !hasExpired(link));
    }

    /** Its key has yet to be checked. */
    public synchronized Optional<Link> preview(String label) {
        return Optional.ofNullable(open.get(label)).filter(link -> link.label().equals(label) && !hasExpired(link));
    }

    public synchronized List<Link> previewsOf(SandboxAddress sandbox) {
        return open.values().stream()
                .filter(link -> link.kind() == SandboxAction.PREVIEW
                        && link.bearer().sandbox().equals(sandbox)
                        && !hasExpired(link))
                .toList();
    }

    public synchronized void end(Link link) {
        open.values().remove(link);
    }

    /** Ends the links that were made with a stored token that has been revoked since. */
    public void endRevoked(Predicate<String> isRevoked) {
        Set<String> tokens;
        synchronized (this) {
            tokens = open.values().stream()
                    .map(link -> link.bearer().token())
                    .collect(Collectors.toCollection(HashSet::new));
        }
        tokens.removeIf(token -> token.isEmpty() || !isRevoked.test(token));
        synchronized (this) {
            open.values().removeIf(link -> tokens.contains(link.bearer().token()));
        }
    }

    /** A later sandbox of the same name must not be open to them. */
    public synchronized void endAllTo(SandboxAddress deleted) {
        open.values().removeIf(link -> link.bearer().sandbox().equals(deleted));
    }

    private boolean hasExpired(Link link) {
        return !clock.instant().isBefore(link.expires());
    }

    private static String hash(String key) {
        return Hashes.of(key.getBytes(UTF_8));
    }

    private static String random(int bytes) {
        byte[] random = new byte[bytes];
        Randomness.SOURCE.nextBytes(random);
        return HexFormat.of().formatHex(random);
    }
}
