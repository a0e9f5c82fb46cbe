package dev.bulkhead.server.http;

import io.quarkus.tls.CertificateUpdatedEvent;
import io.quarkus.tls.TlsConfiguration;
import io.quarkus.tls.TlsConfigurationRegistry;
import io.quarkus.tls.runtime.KeyStoreAndKeyCertOptions;
import io.quarkus.tls.runtime.KeyStoreProvider;
import io.smallrye.common.annotation.Identifier;
import io.vertx.core.Vertx;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Event;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gives Quarkus's TLS registry the server's last good pair. The registry is not pointed at the files, since it reads no
 * Ed25519 key and would serve a pair that is expired or half renewed.
 */
@Singleton
@Identifier(TlsKeyStore.NAME)
final class TlsKeyStore implements KeyStoreProvider {
    static final String NAME = "serve";

    static final Map<String, String> PROPERTIES = Map.ofEntries(
            Map.entry("quarkus.http.tls-configuration-name", NAME),
            Map.entry("quarkus.tls." + NAME + ".protocols", "TLSv1.2,TLSv1.3"),
            // Without ALPN there is no HTTP/2, so closing a connection ends one response and never another caller's.
            Map.entry("quarkus.tls." + NAME + ".alpn", "false"));

    private final Optional<Tls> tls = HttpTransport.current().settings.tls();

    @Override
    public @Nullable KeyStoreAndKeyCertOptions getKeyStore(Vertx vertx) {
        return tls.map(Tls::keyStore).orElse(null);
    }

    // The registry's own timer would rebuild the TLS context on each round, whether or not the files had changed.
    void followFiles(
            @Observes Router starting, TlsConfigurationRegistry registry, Event<CertificateUpdatedEvent> updates) {
        tls.ifPresent(files -> PeriodicTasks.every(
                Duration.ofSeconds(2),
                () -> files.reload(() -> {
                    TlsConfiguration served = registry.get(NAME).orElseThrow();
                    if (served.reload()) {
                        updates.fire(new CertificateUpdatedEvent(NAME, served));
                    }
                })));
    }
}
