package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Bearer;
import dev.bulkhead.server.transfer.Link;
import dev.bulkhead.server.transfer.Links;
import dev.bulkhead.server.transfer.PortDoor;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.HostAndPort;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.security.MessageDigest;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Takes every request for a preview's host name, so that such an origin serves its guest and nothing else. */
public final class PreviewEndpoint {
    /** Carries a preview's key for a program that keeps no cookies. */
    static final String KEY_HEADER = "Bulkhead-Preview-Key";

    private static final Pattern LABEL = Pattern.compile("([0-9a-f]{24})\\.(.+)");

    private final String baseHost;
    private final Links links;
    private final PortDoor door;
    private final BlockingRequests workers = new BlockingRequests(BlockingRequests.MAX_FOR_EACH_TENANT);

    public PreviewEndpoint(Tools tools, String baseHost) {
        this.baseHost = baseHost;
        links = tools.links();
        door = new PortDoor(tools.gate(), tools.sandboxes());
    }

    /** The browser's compression would have to be undone for a guest that was never told of it. */
    static HttpServerOptions withoutWebSocketCompression(HttpServerOptions options) {
        return options.setPerMessageWebSocketCompressionSupported(false)
                .setPerFrameWebSocketCompressionSupported(false);
    }

    void mount(Router router) {
        router.route().handler(http -> {
            HostAndPort authority = http.request().authority();
            Matcher name =
                    LABEL.matcher(authority == null ? "" : authority.host().toLowerCase(Locale.ROOT));
            if (name.matches() && name.group(2).equals(baseHost)) {
                serve(
                        http,
                        links.preview(name.group(1))
                                .orElseThrow(() -> new HttpRefusal(404, "This preview has ended. Ask for a new one.")));
            } else {
                http.next();
            }
        });
    }

    private void serve(RoutingContext http, Link link) {
        String origin = links.originOf(link);
        if (keysOf(http, origin).stream()
                .noneMatch(key ->
                        MessageDigest.isEqual(key.getBytes(UTF_8), link.key().getBytes(UTF_8)))) {
            throw new HttpRefusal(403, "This preview is private. Open the whole link that you were given.");
        }
        relay(
                http,
                new Target(link.bearer(), link.port(), origin, Optional.of(link.key())),
                () -> links.preview(link.label()).isPresent());
    }

    /** Every preview key that a request to that origin shows. */
    public static List<String> keysOf(RoutingContext http, String origin) {
        return new PreviewHeaders(http.request(), origin, 0).keys();
    }

    /** Where a request goes. {@code key} is the one that let it in, and is empty for a port that is open to all. */
    public record Target(Bearer bearer, int port, String origin, Optional<String> key) {}

    /** Passes on a request that has been let in. {@code lasts} says whether it still would be. */
    public void relay(RoutingContext http, Target target, BooleanSupplier lasts) {
        String origin = target.origin();
        PreviewHeaders headers = new PreviewHeaders(http.request(), origin, target.port());
        if (target.key().isPresent() && headers.isFromAnotherSite()) {
            throw new HttpRefusal(403, "Other web pages may not use this preview.");
        }
        if (target.key().isPresent() && headers.hasKeyInQuery()) {
            http.response()
                    .headers()
                    .add("Set-Cookie", headers.cookieFor(target.key().get()));
            if (headers.isNavigation()) {
                // So that the guest's page never finds the key in its own address.
                http.response()
                        .putHeader("Location", origin + headers.target())
                        .putHeader("Referrer-Policy", "no-referrer");
                HttpReplies.send(http, 302, "text/plain", new byte[0]);
                return;
            }
        }
        PreviewRelay relay = new PreviewRelay(http, headers, lasts);
        String method = http.request().method().name();
        String path = http.request().path();
        workers.run(
                http,
                target.bearer(),
                () -> {
                    try {
                        door.request(target.bearer(), target.port(), method, path, relay);
                    } catch (Fault fault) {
                        throw fault.code() == Fault.Code.NOT_FOUND || fault.code() == Fault.Code.STOPPED
                                ? new HttpRefusal(502, fault.getMessage())
                                : fault;
                    }
                    return relay;
                },
                PreviewRelay::end);
    }
}
