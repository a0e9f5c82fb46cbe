package dev.bulkhead.runtime.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a collector is, from OpenTelemetry's own variables. No message shows a header's value. */
public final class OtlpSettings {
    private static final String GENERAL = "OTEL_EXPORTER_OTLP_";
    private static final String FOR_LOGS = GENERAL + "LOGS_";
    private static final String PATH = "/v1/logs";
    private static final Pattern HEADER = Pattern.compile("\\s*([A-Za-z0-9_.-]+)\\s*=(.*)");

    private final URI url;
    private final Map<String, String> headers;
    private final Optional<Path> certificate;

    /** A {@code given} URL goes before those of the environment. */
    public OtlpSettings(Optional<String> given, Map<String, String> environment) {
        url = given.or(() -> find(environment, FOR_LOGS + "ENDPOINT"))
                .map(OtlpSettings::url)
                .map(it -> given.isPresent() && it.getRawPath().length() <= 1 ? it.resolve(PATH) : it)
                .or(() -> find(environment, GENERAL + "ENDPOINT").map(base -> url(base.replaceFirst("/$", "") + PATH)))
                .orElseThrow(
                        () -> invalid("No collector is named. Give --endpoint URL, or set " + GENERAL + "ENDPOINT."));
        headers = either(environment, "HEADERS").map(OtlpSettings::headers).orElse(Map.of());
        certificate = either(environment, "CERTIFICATE").map(Path::of);
    }

    public URI url() {
        return url;
    }

    /** A file of certificates to trust beside the system's. */
    public Optional<Path> certificate() {
        return certificate;
    }

    /** Whether headers, which mostly hold a key, would leave this host unencrypted. */
    public boolean exposesHeaders() {
        return !headers.isEmpty()
                && url.getScheme().equals("http")
                && !url.getHost().matches("localhost|127(\\.[0-9]+){3}|\\[::1]");
    }

    Map<String, String> headers() {
        return headers;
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
            String value = header.matches() ? decode(header.group(2).strip()) : "";
            if (value.matches("[ -~]+")) {
                headers.put(header.group(1), value);
            } else if (!entry.isBlank()) {
                throw invalid("Entry " + (headers.size() + 1) + " of " + GENERAL + "HEADERS is not NAME=VALUE in"
                        + " printable ASCII. Separate entries with commas, and write a comma in a value as %2C.");
            }
        }
        return headers;
    }

    private static String decode(String value) {
        try {
            return URLDecoder.decode(value.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException e) {
            return "";
        }
    }

    private static Optional<String> either(Map<String, String> environment, String name) {
        return find(environment, FOR_LOGS + name).or(() -> find(environment, GENERAL + name));
    }

    private static Optional<String> find(Map<String, String> environment, String name) {
        return Optional.ofNullable(environment.get(name)).filter(value -> !value.isBlank());
    }

    private static Fault invalid(String message) {
        return new Fault(Fault.Code.INVALID_ARGUMENT, message);
    }
}
