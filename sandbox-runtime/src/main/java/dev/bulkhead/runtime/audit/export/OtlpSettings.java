package dev.bulkhead.runtime.audit.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.egress.UpstreamTrust;
import dev.bulkhead.runtime.fault.Fault;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.File;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;

/** How to reach a collector, from OpenTelemetry's own variables. No message shows a header's value. */
public final class OtlpSettings {
    static final String GRPC = "grpc";
    static final String JSON = "http/json";

    private static final String PROTOBUF = "http/protobuf";
    private static final String GENERAL = "OTEL_EXPORTER_OTLP_";
    private static final int USUAL_HTTP_PORT = 4318;
    private static final Pattern HEADER = Pattern.compile("\\s*([A-Za-z0-9_.-]+)\\s*=(.*)");

    private final Map<String, String> environment;
    private final OtlpSignal signal;
    private final List<String> warnings = new ArrayList<>();
    private final String protocol;
    private final URI url;
    private final Map<String, String> headers;
    private final boolean compresses;
    private final Duration timeout;
    private final Map<String, String> resource;

    /** For logs. */
    public OtlpSettings(Optional<String> given, Map<String, String> environment) {
        this(given, environment, OtlpSignal.LOGS);
    }

    /** A {@code given} URL goes before those of the environment. */
    public OtlpSettings(Optional<String> given, Map<String, String> environment, OtlpSignal signal) {
        this.environment = environment;
        this.signal = signal;
        String named = choice("PROTOCOL", List.of(PROTOBUF, JSON, GRPC));
        // A machine may set the protocol for all its programs, while this one is given an address for HTTP.
        protocol = named.equals(GRPC) && given.filter(OtlpSettings::isForHttp).isPresent() ? PROTOBUF : named;
        url = protocol.equals(GRPC) ? grpcUrl(given) : httpUrl(given);
        headers = either("HEADERS").map(OtlpSettings::headers).orElse(Map.of());
        compresses = choice("COMPRESSION", List.of("gzip", "none")).equals("gzip");
        timeout = Duration.ofMillis(
                Long.parseLong(valid("TIMEOUT", "[1-9][0-9]{0,6}", "a number of milliseconds from 1 to 9999999")
                        .orElse("30000")));
        resource = readResource();
    }

    public URI url() {
        return url;
    }

    /** Values that could not be read. OpenTelemetry's rule is to go on without them. */
    public List<String> warnings() {
        return warnings;
    }

    /** {@code extraCa} is trusted unless the environment names a file of its own. */
    public SSLContext tls(Supplier<Optional<Path>> extraCa) {
        UpstreamTrust trust = either("CERTIFICATE")
                .map(file -> new UpstreamTrust(environment, Optional.of(Path.of(file)), GENERAL + "CERTIFICATE"))
                .orElseGet(() -> new UpstreamTrust(environment, extraCa.get()));
        Optional<String> certificate = either("CLIENT_CERTIFICATE");
        Optional<String> key = either("CLIENT_KEY");
        if (url.getScheme().equals("http") || (certificate.isEmpty() && key.isEmpty())) {
            return trust.context();
        }
        String both = GENERAL + "CLIENT_CERTIFICATE and " + GENERAL + "CLIENT_KEY";
        if (certificate.isEmpty() || key.isEmpty()) {
            throw invalid("Set both " + both + ", or neither.");
        }
        try {
            return ((JdkSslContext) SslContextBuilder.forClient()
                            .sslProvider(SslProvider.JDK)
                            .trustManager(trust.managers())
                            .keyManager(new File(certificate.get()), new File(key.get()))
                            .build())
                    .context();
        } catch (IllegalArgumentException | SSLException e) {
            throw invalid(both + " must name readable PEM files, and the key must not be encrypted: "
                    + certificate.get() + ", " + key.get() + ".");
        }
    }

    /** Whether headers, which mostly hold a key, would leave this host unencrypted. */
    public boolean exposesHeaders() {
        return !headers.isEmpty()
                && url.getScheme().equals("http")
                && !url.getHost().matches("localhost|127(\\.[0-9]+){3}|\\[::1]");
    }

    OtlpSignal signal() {
        return signal;
    }

    String protocol() {
        return protocol;
    }

    Map<String, String> headers() {
        return headers;
    }

    boolean compresses() {
        return compresses;
    }

    Duration timeout() {
        return timeout;
    }

    /** The attributes that the environment gives the resource. */
    Map<String, String> resource() {
        return resource;
    }

    private static boolean isForHttp(String given) {
        return given.contains("://")
                && (url(given).getPort() == USUAL_HTTP_PORT
                        || url(given).getRawPath().length() > 1);
    }

    private URI httpUrl(Optional<String> given) {
        return given.or(() -> find(GENERAL + signal + "_ENDPOINT"))
                .map(OtlpSettings::url)
                .map(it -> given.isPresent() && it.getRawPath().length() <= 1 ? it.resolve(signal.httpPath) : it)
                .or(() -> find(GENERAL + "ENDPOINT").map(base -> url(base.replaceFirst("/$", "") + signal.httpPath)))
                .orElseThrow(OtlpSettings::noCollector);
    }

    /** gRPC has no use for a path, and also takes a bare host and port. */
    private URI grpcUrl(Optional<String> given) {
        String target = given.or(() -> either("ENDPOINT")).orElseThrow(OtlpSettings::noCollector);
        String scheme = choice("INSECURE", List.of("false", "true")).equals("true") ? "http://" : "https://";
        return url(target.contains("://") ? target : scheme + target).resolve("/");
    }

    private static Fault noCollector() {
        return invalid("No collector is named. Give --endpoint URL, or set " + GENERAL + "ENDPOINT.");
    }

    private Map<String, String> readResource() {
        Map<String, String> attributes = new LinkedHashMap<>();
        for (String entry : find("OTEL_RESOURCE_ATTRIBUTES").orElse("").split(",", -1)) {
            String[] parts = entry.split("=", 2);
            Optional<String> value =
                    parts.length == 2 && !parts[0].isBlank() ? decode(parts[1].strip()) : Optional.empty();
            if (value.isPresent()) {
                attributes.put(parts[0].strip(), value.get());
            } else if (!entry.isBlank()) {
                warnings.add(
                        "OTEL_RESOURCE_ATTRIBUTES is ignored: write percent-encoded NAME=VALUE pairs between commas.");
                attributes.clear();
                break;
            }
        }
        find("OTEL_SERVICE_NAME").ifPresent(name -> attributes.put("service.name", name));
        return attributes;
    }

    private static URI url(String text) {
        try {
            URI url = new URI(text);
            if (url.getRawUserInfo() != null || url.getRawQuery() != null) {
                throw invalid(
                        "A collector's URL takes no user, password or query. Put a key in " + GENERAL + "HEADERS.");
            }
            if (url.getHost() != null && url.getPort() <= 65_535 && text.matches("https?://.*")) {
                return url;
            }
            throw new URISyntaxException(text, "not HTTP");
        } catch (URISyntaxException e) {
            throw invalid("The collector's URL must be like http://localhost:4318, with http or https.");
        }
    }

    private static Map<String, String> headers(String text) {
        Map<String, String> headers = new LinkedHashMap<>();
        for (String entry : text.split(",", -1)) {
            Matcher header = HEADER.matcher(entry);
            String value = header.matches() ? decode(header.group(2).strip()).orElse("") : "";
            if (value.matches("[ -~]+")) {
                headers.put(header.group(1), value);
            } else if (!entry.isBlank()) {
                throw invalid("Entry " + (headers.size() + 1) + " of " + GENERAL + "HEADERS is not NAME=VALUE in"
                        + " printable ASCII. Separate entries with commas, and write a comma in a value as %2C.");
            }
        }
        return headers;
    }

    private static Optional<String> decode(String value) {
        try {
            return Optional.of(URLDecoder.decode(value.replace("+", "%2B"), UTF_8));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    /** The first of the choices is the default. */
    private String choice(String name, List<String> choices) {
        return valid(name, String.join("|", choices), "one of " + String.join(", ", choices))
                .orElse(choices.get(0));
    }

    private Optional<String> valid(String name, String form, String described) {
        Optional<String> value = either(name).map(text -> text.strip().toLowerCase(Locale.ROOT));
        if (value.isPresent() && !value.get().matches(form)) {
            warnings.add(GENERAL + name + " is ignored: it must be " + described + ".");
            return Optional.empty();
        }
        return value;
    }

    private Optional<String> either(String name) {
        return find(GENERAL + signal + "_" + name).or(() -> find(GENERAL + name));
    }

    private Optional<String> find(String name) {
        return Optional.ofNullable(environment.get(name)).filter(value -> !value.isBlank());
    }

    private static Fault invalid(String message) {
        return new Fault(Fault.Code.INVALID_ARGUMENT, message);
    }
}
