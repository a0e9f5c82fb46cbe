package dev.bulkhead.server.http;

import dev.bulkhead.runtime.fault.Fault;
import java.lang.System.Logger.Level;
import java.net.Socket;
import java.nio.file.Path;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/** The server's certificate, which follows its files. Files that are bad or half renewed leave the last good pair. */
public final class Tls extends X509ExtendedKeyManager {
    private static final int DNS_NAME = 2;
    private static final int IP_ADDRESS = 7;
    private static final System.Logger LOG = System.getLogger(Tls.class.getName());

    private final KeyPairFiles files;
    // A handshake asks for the alias, the chain and the key in turn, and a renewal may come between them.
    private final ConcurrentSkipListMap<Integer, KeyPairFiles.Pair> generations = new ConcurrentSkipListMap<>();
    private String lastProblem = "";

    public Tls(Path certificate, Path key) {
        files = new KeyPairFiles(certificate.toAbsolutePath(), key.toAbsolutePath());
        generations.put(0, files.read(Instant.now()));
    }

    /** The host names and addresses that the certificate is for, without wildcards. */
    public List<String> names() {
        try {
            Collection<List<?>> names = current().chain().get(0).getSubjectAlternativeNames();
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

    synchronized void reload() {
        try {
            KeyPairFiles.Pair pair = files.read(Instant.now());
            lastProblem = "";
            if (!pair.chain().equals(current().chain())) {
                int generation = generations.lastKey() + 1;
                generations.put(generation, pair);
                generations.remove(generation - 2);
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

    private KeyPairFiles.Pair current() {
        return generations.lastEntry().getValue();
    }

    private KeyPairFiles.Pair pair(String alias) {
        return generations.getOrDefault(Integer.valueOf(alias), current());
    }

    private @Nullable String alias(String keyType) {
        Map.Entry<Integer, KeyPairFiles.Pair> newest = generations.lastEntry();
        return newest.getValue().key().getAlgorithm().equals(keyType)
                ? newest.getKey().toString()
                : null;
    }

    @Override
    public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
        return alias(keyType);
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return alias(keyType);
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return Stream.ofNullable(alias(keyType)).toArray(String[]::new);
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return pair(alias).chain().toArray(X509Certificate[]::new);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return pair(alias).key();
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return null;
    }
}
