package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.templates.Template;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** The variables by which package managers in a guest use the cache. */
final class ClientVariables {
    private static final String CACHE = "http://" + Template.CACHE_HOST;
    private static final GuestPath JAVA_TRUST = GuestPath.parse("/run/bulkhead/ca-java.jks");
    private static final GuestPath CARGO_TRUST = GuestPath.parse("/run/bulkhead/ca-cargo.pem");

    /** Cargo reads such a file in every folder above a project. A project's own wins, and lock files do not change. */
    private static final GuestPath CARGO_SETTINGS = GuestPath.parse("/.cargo/config.toml");

    /** For a Cargo that came after the template's build, so that the cache does not know the name that it would ask. */
    private static final String CARGO_REPLACEMENT = """
            [source.crates-io]
            replace-with = "bulkhead"

            [source.bulkhead]
            registry = "sparse+%s/cargo/"
            """.formatted(CACHE);

    private ClientVariables() {}

    /** With {@code names}, clients keep their own and their project's registries wherever the cache answers for those. */
    static Map<String, String> of(Template template, Registries registries, Optional<RealNames> names) {
        Map<String, String> variables = new LinkedHashMap<>();
        if (needsOwnName(PackageManager.PIP, names)) {
            variables.put("PIP_INDEX_URL", CACHE + "/pip/simple/");
            variables.put("UV_DEFAULT_INDEX", CACHE + "/pip/simple/");
        } else {
            // It wins over an image's pip.conf, and scripts build their URLs from it.
            variables.put(
                    "PIP_INDEX_URL", Registry.baseOf(template.defaultPip()).toString());
        }
        variables.put("PIP_TRUSTED_HOST", Template.CACHE_HOST);
        if (needsOwnName(PackageManager.NPM, names)) {
            variables.put("npm_config_registry", CACHE + "/npm/");
            // A project's lock file must not come to name a host that only a guest knows.
            variables.put("npm_config_omit_lockfile_registry_resolved", "true");
        }
        variables.put("npm_config_audit", "false");
        // The first byte of a file comes only when the host has fetched and checked all of it.
        variables.put("PIP_DEFAULT_TIMEOUT", "3600");
        variables.put("UV_HTTP_TIMEOUT", "3600");
        variables.put("POETRY_REQUESTS_TIMEOUT", "3600");
        variables.put("npm_config_fetch_timeout", "3600000");
        variables.put("YARN_HTTP_TIMEOUT", "3600000");
        if (!registries.rules(PackageManager.NPM).scripts()) {
            variables.put("npm_config_ignore_scripts", "true");
            variables.put("YARN_ENABLE_SCRIPTS", "false");
        }
        if (registries.rules(PackageManager.GO).isOn()) {
            variables.put("GOPROXY", CACHE + "/go");
        }
        if (names.isPresent() && registries.rules(PackageManager.CARGO).isOn()) {
            variables.put("CARGO_HTTP_CAINFO", CARGO_TRUST.toString());
            variables.put("CARGO_HTTP_TIMEOUT", "3600");
        }
        if (names.isPresent() && registries.rules(PackageManager.MAVEN).isOn()) {
            // Every JVM reads this one, be it a wrapper's, a daemon's or a test's, and projects seldom set it.
            variables.put(
                    "JAVA_TOOL_OPTIONS",
                    "-Djavax.net.ssl.trustStore=" + JAVA_TRUST + " -Dorg.gradle.internal.http.socketTimeout=3600000");
        }
        return variables;
    }

    static Map<GuestPath, byte[]> files(Template template, Registries registries, byte[] certificates)
            throws IOException {
        Map<GuestPath, byte[]> files = new LinkedHashMap<>();
        if (registries.rules(PackageManager.CARGO).isOn()) {
            files.put(CARGO_TRUST, certificates);
            if (registries.defaultOf(PackageManager.CARGO, template).isEmpty()) {
                files.put(CARGO_SETTINGS, CARGO_REPLACEMENT.getBytes(UTF_8));
            }
        }
        if (registries.rules(PackageManager.MAVEN).isOn()) {
            files.put(JAVA_TRUST, javaTrustStore(certificates));
        }
        return files;
    }

    /** Java reads no PEM bundle. It reads the certificates of a JKS file without its password. */
    private static byte[] javaTrustStore(byte[] certificates) throws IOException {
        try {
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            for (Certificate certificate : CertificateFactory.getInstance("X.509")
                    .generateCertificates(new ByteArrayInputStream(certificates))) {
                store.setCertificateEntry(Integer.toString(store.size()), certificate);
            }
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            store.store(file, "changeit".toCharArray());
            return file.toByteArray();
        } catch (GeneralSecurityException e) {
            throw new IOException("the guest's bundle of certificates cannot be read: " + e.getMessage(), e);
        }
    }

    private static boolean needsOwnName(PackageManager manager, Optional<RealNames> names) {
        return names.isEmpty() || names.get().leftToEgress(manager).isPresent();
    }
}
