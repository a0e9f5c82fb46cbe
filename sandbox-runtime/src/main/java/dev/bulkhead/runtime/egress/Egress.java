package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** What all VMs of a server share to reach the network. Nothing starts until it is first needed. */
public final class Egress implements AutoCloseable {
    private final Policy policy;
    private final SecretStore secrets;
    private final UpstreamTrust trust;
    private final Dialer dialer;
    private final Set<ToolNetwork> networks = ConcurrentHashMap.newKeySet();
    private final ExecutorService threads = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "egress");
        thread.setDaemon(true);
        return thread;
    });
    private @Nullable CertificateAuthority authority;
    private Optional<Path> authorityFolder = Optional.empty();

    public Egress(Policy policy, SecretStore secrets) {
        this(policy, secrets, name -> List.of(InetAddress.getAllByName(name)), System.getenv());
    }

    Egress(Policy policy, SecretStore secrets, Dialer.Resolver resolver, Map<String, String> environment) {
        this.policy = policy;
        this.secrets = secrets;
        this.trust = new UpstreamTrust(environment, policy.network().extraCa());
        this.dialer = new Dialer(policy.network(), secrets, resolver, threads);
    }

    /** Makes the certificate authority outlast this process. Call it before any VM runs. */
    public synchronized Egress keepingAuthorityIn(Path folder) {
        authorityFolder = Optional.of(folder);
        return this;
    }

    /**
     * The network of one VM.
     *
     * @param services served on port 80 whatever the allow list says, by names under .bulkhead.internal
     */
    public ToolNetwork open(ToolPolicy tool, Map<String, Consumer<GuestConnection>> services, AuditTrail trail) {
        ToolNetwork network = new ToolNetwork(this, tool, services, trail);
        networks.add(network);
        return network;
    }

    /** The network of a VM that is nobody's, and so leaves no trail. */
    public ToolNetwork open(ToolPolicy tool, Map<String, Consumer<GuestConnection>> services) {
        return open(tool, services, AuditTrail.none());
    }

    /** Ends every VM's connections, and refuses their new ones. */
    public void disconnect() {
        networks.forEach(ToolNetwork::close);
    }

    /**
     * Trusts the system's CA bundle, or SSL_CERT_FILE in its place, and {@code network.extra-ca}.
     *
     * @throws Fault if one of those files cannot be used
     */
    public SSLContext upstreamTls() {
        return trust.context();
    }

    @Override
    public void close() {
        disconnect();
        threads.shutdownNow();
    }

    Policy policy() {
        return policy;
    }

    public SecretStore secrets() {
        return secrets;
    }

    UpstreamTrust trust() {
        return trust;
    }

    Dialer dialer() {
        return dialer;
    }

    ExecutorService threads() {
        return threads;
    }

    synchronized CertificateAuthority authority() {
        if (authority == null) {
            authority = authorityFolder.map(CertificateAuthority::keptIn).orElseGet(CertificateAuthority::new);
        }
        return authority;
    }

    void closed(ToolNetwork network) {
        networks.remove(network);
    }
}
