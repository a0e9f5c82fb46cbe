package dev.bulkhead.server.cli.serve;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.http.Tls;
import dev.bulkhead.server.http.WebAddress;
import dev.bulkhead.server.transfer.Links;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where {@code serve} listens, and the address that it gives to clients. */
public final class ListenFlags {
    @Option(names = "--host", paramLabel = "ADDRESS", description = "Where to listen. Default: ${DEFAULT-VALUE}.")
    String host = ServeCommand.DEFAULT_HOST;

    @Option(names = "--port", paramLabel = "N", description = "0 takes any free port. Default: ${DEFAULT-VALUE}.")
    int port = ServeCommand.DEFAULT_PORT;

    @Option(
            names = "--allow-host",
            paramLabel = "NAME",
            description = "Another name by which clients reach this server, without a port. May be repeated.")
    private List<String> otherNames = new ArrayList<>();

    @Option(
            names = "--public-url",
            paramLabel = "URL",
            description = "The address that clients use, if a proxy or another name is in between.")
    private @Nullable String publicUrl;

    @Option(
            names = "--preview-url",
            paramLabel = "URL",
            description =
                    "An address whose subdomains all lead here. Each preview gets one. Default on loopback: localhost.")
    private @Nullable String previewUrl;

    @Option(
            names = "--tls-cert",
            paramLabel = "FILE",
            description = "The certificate and its issuers, in PEM. Renewals are picked up.")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "The certificate's private key, in PEM.")
    private @Nullable Path key;

    @Option(
            names = "--insecure-http",
            description = "Allows plain HTTP beyond loopback, as behind a proxy that ends TLS.")
    private boolean insecure;

    /** Fails if the server would be open to the network without TLS, and nobody has asked for that. */
    public Optional<Tls> tls() {
        if (certificate != null && key != null) {
            return Optional.of(new Tls(certificate, key));
        }
        if (certificate != null || key != null) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "Give both --tls-cert and --tls-key. They may name one file.");
        }
        if (isBeyondLoopback() && !insecure) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "On " + host + ", plain HTTP would show tokens and code to the network. Give --tls-cert and"
                            + " --tls-key, or --insecure-http if a proxy in front of this server ends TLS.");
        }
        return Optional.empty();
    }

    /** A name that does not resolve is not, and listening reports it. */
    boolean isBeyondLoopback() {
        return address().filter(address -> !address.isLoopbackAddress()).isPresent();
    }

    private Optional<InetAddress> address() {
        return Optional.ofNullable(new InetSocketAddress(host, 0).getAddress());
    }

    private boolean isEveryAddress() {
        return address().filter(InetAddress::isAnyLocalAddress).isPresent();
    }

    private Optional<URI> given() {
        return Optional.ofNullable(publicUrl).map(url -> WebAddress.origin("--public-url", url));
    }

    public List<String> otherNames(Optional<Tls> tls) {
        List<String> names = new ArrayList<>(otherNames);
        given().ifPresent(url -> names.add(url.getHost()));
        tls.ifPresent(certified -> names.addAll(certified.names()));
        return names;
    }

    /** The address that clients use, if it is certain before the server listens. */
    Optional<URI> knownOrigin(Optional<Tls> tls) {
        boolean named = !isEveryAddress()
                || tls.filter(certified -> !certified.names().isEmpty()).isPresent();
        return given().or(() -> port != 0 && named ? Optional.of(origin(tls, port)) : Optional.empty());
    }

    /** With TLS, a client must use a name that the certificate has. */
    public URI origin(Optional<Tls> tls, int actualPort) {
        return given().orElseGet(() -> ownOrigin(tls, actualPort));
    }

    /** Without regard to a proxy in front. */
    URI ownOrigin(Optional<Tls> tls, int actualPort) {
        List<String> certified = tls.map(Tls::names).orElse(List.of());
        String name = isEveryAddress() ? ServeCommand.DEFAULT_HOST : host;
        if (!certified.isEmpty() && !certified.contains(host)) {
            name = certified.get(0);
        }
        String own = (tls.isPresent() ? "https://" : "http://") + NetUtil.toSocketAddressString(name, actualPort);
        return WebAddress.origin("--public-url", own);
    }

    private Optional<URI> previews() {
        Optional<URI> base = Optional.ofNullable(previewUrl)
                .map(url -> WebAddress.origin("--preview-url", url.replace("://*.", "://")));
        if (base.filter(url -> NetUtil.createByteArrayFromIpAddressString(url.getHost()) != null)
                .isPresent()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--preview-url takes a host name, since an IP address has no subdomains.");
        }
        return base;
    }

    String previewHost() {
        return previews().map(URI::getHost).orElse("localhost");
    }

    /** Browsers take every name under localhost for loopback, but no certificate covers those. */
    Links.Site site(Optional<Tls> tls, int actualPort) {
        URI origin = origin(tls, actualPort);
        boolean local = origin.getScheme().equals("http") && WebAddress.isPrivateInTransit(origin);
        return new Links.Site(
                origin,
                previews()
                        .or(() -> local
                                ? Optional.of(URI.create(
                                        "http://localhost" + (origin.getPort() < 0 ? "" : ":" + origin.getPort())))
                                : Optional.empty()));
    }
}
