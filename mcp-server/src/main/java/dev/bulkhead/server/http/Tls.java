package dev.bulkhead.server.http;

import dev.bulkhead.runtime.fault.Fault;
import io.quarkus.tls.runtime.KeyStoreAndKeyCertOptions;
import io.vertx.core.net.KeyCertOptions;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;

/** The server's certificate, which follows its files. Files that are bad or half renewed leave the last good pair. */
public final class Tls {
    private static final int DNS_NAME = 2;
    private static final int IP_ADDRESS = 7;
    private static final System.Logger LOG = System.getLogger(Tls.class.getName());

    private final KeyPairFiles files;
    private volatile KeyPairFiles.Pair current;
    private String lastProblem = "";

    public Tls(Path certificate, Path key) {
        files = new KeyPairFiles(certificate.toAbsolutePath(), key.toAbsolutePath());
        current = files.read(Instant.now());
    }

    /** The host names and addresses that the certificate is for, without wildcards. */
    public List<String> names() {
        try {
            Collection<List<?>> names = current.chain().get(0).getSubjectAlternativeNames();
            return Stream.ofNullable(names)
                    .flatMap(Collection::stream)
                    .filter(name -> name.get(0).equals(DNS_NAME) || name.get(0).equals(IP_ADDRESS))
                    .map(name -> name.get(1).toString())
                    .filter(name -> !name.contains("*"))
                    .toList();
        } catch (CertificateParsingException e) {
            return List.of();
        }
    }

    /** {@code serve} runs if the files hold another good pair, which {@link #keyStore} gives by then. */
    synchronized void reload(Runnable serve) {
        try {
            KeyPairFiles.Pair pair = files.read(Instant.now());
            lastProblem = "";
            if (!pair.chain().equals(current.chain())) {
                current = pair;
                serve.run();

                LOG.log(
                        Level.INFO,
                        "TLS: now serving the certificate that is valid until "
                                + pair.chain().get(0).getNotAfter().toInstant());
            }
        } catch (Fault e) {
            if (!e.getMessage().equals(lastProblem)) {
                lastProblem = e.getMessage();
                LOG.log(Level.WARNING, lastProblem + " The last good certificate stays in use.");
            }
        }
    }

    /** For a further listener. They follow renewals. */
    public KeyCertOptions keyCertOptions() {
        return KeyCertOptions.wrap(new CurrentKeys(() -> current));
    }

    KeyStoreAndKeyCertOptions keyStore() {
        KeyPairFiles.Pair pair = current;
        char[] noPassword = {};
        try {
            // It is only ever in memory. PKCS12 would refuse a chain whose issuers are out of order, which clients
            // take.
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("server", pair.key(), noPassword, pair.chain().toArray(X509Certificate[]::new));
            KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(store, noPassword);
            return new KeyStoreAndKeyCertOptions(store, KeyCertOptions.wrap(keys));
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("A checked key pair does not fit in a key store", e);
        }
    }
}
