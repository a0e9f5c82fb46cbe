package dev.bulkhead.server.http;

import java.net.Socket;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/** Gives each handshake the pair that is current then. Vert.x's own renewal drops the connections that arrive during it. */
final class CurrentKeys extends X509ExtendedKeyManager {
    private static final String ALIAS = "server";

    private final Supplier<KeyPairFiles.Pair> current;

    /** A handshake asks for the alias, the key and the chain in turn on one thread, and they must be of one pair. */
    @SuppressWarnings("ThreadLocalUsage") // A server has one of these.
    private final ThreadLocal<KeyPairFiles.Pair> chosen;

    CurrentKeys(Supplier<KeyPairFiles.Pair> current) {
        this.current = current;
        chosen = ThreadLocal.withInitial(current);
    }

    @Override
    public @Nullable String chooseEngineServerAlias(
            String keyType, Principal @Nullable [] issuers, @Nullable SSLEngine engine) {
        chosen.set(current.get());
        return chosen.get().key().getAlgorithm().equals(keyType) ? ALIAS : null;
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return chosen.get().chain().toArray(X509Certificate[]::new);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return chosen.get().key();
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return chooseEngineServerAlias(keyType, issuers, null);
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[] {ALIAS};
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
