package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.AddressRange;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.GuestLoopback;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.NetworkLimit;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.GuestNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The network of one VM, under one tool's policy. Safe for any thread. */
public final class ToolNetwork implements GuestNetwork {
    private static final int SERVICE_PORT = 80;

    private final Egress egress;
    private final ToolPolicy tool;
    private final AuditTrail trail;
    private final Map<Host, Consumer<GuestConnection>> services = new HashMap<>();
    private final List<OriginService> originServices = new ArrayList<>();
    private final GuestTls guestTls;
    private final SyntheticAddresses addresses = new SyntheticAddresses();
    private final DenialNotes denials = new DenialNotes();
    private final TrafficLimit upload;
    private final TrafficLimit download;
    private final Set<ProxiedConnection> links = new HashSet<>();
    private volatile Supplier<NetworkLimit> limit = () -> NetworkLimit.NONE;
    private boolean closed;

    ToolNetwork(Egress egress, ToolPolicy tool, Map<String, Consumer<GuestConnection>> services, AuditTrail trail) {
        this.trail = trail;
        this.egress = egress;
        this.tool = tool;
        this.guestTls = new GuestTls(egress::authority);
        this.upload = new TrafficLimit(tool.egress().maxUpload(), tool.egress().key("max-upload"));
        this.download =
                new TrafficLimit(tool.egress().maxDownload(), tool.egress().key("max-download"));
        services.forEach((name, service) -> {
            if (!name.endsWith(HostPattern.INTERNAL_SUFFIX)) {
                throw new IllegalArgumentException(name + " does not end in " + HostPattern.INTERNAL_SUFFIX);
            }
            this.services.put(new Host.Name(name), service);
            if (service instanceof OriginService origins) {
                originServices.add(origins);
            }
        });
        // A restored guest may use an address that an earlier server gave it, without asking again.
        services.keySet().stream().sorted().forEach(name -> addresses.addressOf(new Host.Name(name)));
        for (EgressRule rule : tool.egress().allow()) {
            if (rule.host().hosts() instanceof HostPattern.OneName one) {
                addresses.addressOf(one.name());
            }
        }
    }

    /**
     * Call it before each execute: a short-lived value may have changed.
     *
     * @throws Fault if a value that the guest is to hold, or the extra CA, cannot be read
     */
    public GuestSetup guestSetup() {
        GuestSetup setup = GuestSetup.of(tool, egress);
        for (Secret secret : tool.secrets()) {
            if (secret.inject() != Secret.Injection.PLACEHOLDER) {
                trail.require(trail.event(EventType.SECRET)
                        .with("name", secret.name())
                        .with("how", secret.inject().id()));
            }
        }
        return setup;
    }

    /** It is asked at each lookup and connection. After it has changed, call {@link #endConnections}. */
    public void limitBy(Supplier<NetworkLimit> sandboxes) {
        limit = sandboxes;
    }

    /** The bytes that the VM has sent to other hosts. */
    public long sent() {
        return upload.used();
    }

    public long received() {
        return download.used();
    }

    /** What was blocked or could not be reached since the last call, as sentences for the tool result. */
    public List<String> drainDenials() {
        return denials.drain().stream().map(egress.secrets().redactor()::redact).toList();
    }

    @Override
    public Optional<byte[]> answer(byte[] query, String group) {
        return DnsAnswers.answer(query, (name, wantsIpv4) -> lookUp(name, wantsIpv4, group));
    }

    private Optional<InetAddress> lookUp(Host.Name name, boolean wantsIpv4, String group) {
        // The guest's /etc/hosts has its own name for IPv4 alone, so resolvers come here for the rest.
        if (name.equals(GuestLoopback.HOST_NAME) && !wantsIpv4) {
            return Optional.empty();
        }
        Optional<Decision> withheld = limit.get().denial(name);
        Decision decision = withheld.orElseGet(() -> tool.egress().decideLookup(name));
        boolean served = withheld.isEmpty()
                && (services.containsKey(name)
                        || (!decision.allowed()
                                && originServices.stream().anyMatch(service -> service.answersFor(name))));
        if (!served) {
            trail.noteOnce(trail.event(EventType.NET_LOOKUP, group)
                    .with("name", name.toString())
                    .with("allowed", decision.allowed())
                    .with("rule", decision.reason()));
        }
        if (decision.allowed() || served) {
            return Optional.of(addresses.addressOf(name));
        }
        // No name gets an IPv6, reverse or service record here, so only a refused IPv4 lookup has kept anything back.
        if (wantsIpv4) {
            denials.add("Blocked the lookup of " + name + ": " + decision.reason() + ".");
        }
        return Optional.empty();
    }

    @Override
    public void serve(InetSocketAddress destination, GuestConnection connection, String group) {
        InetAddress address = destination.getAddress();
        Host host = addresses.nameOf(address).orElseGet(() -> new Host.Address(address));
        Endpoint endpoint = new Endpoint(host, destination.getPort());
        ProxiedConnection link = new ProxiedConnection(
                endpoint, connection, egress.threads(), denials, new ConnectionAudit(trail, endpoint, group));
        try {
            link.run(() -> {
                admit(link);
                link.limitBy(limit.get());
                route(endpoint, link, connection);
            });
        } finally {
            release(link);
        }
    }

    private void route(Endpoint endpoint, ProxiedConnection link, GuestConnection connection) throws IOException {
        Consumer<GuestConnection> service = services.get(endpoint.host());
        if (service != null && endpoint.port() == SERVICE_PORT) {
            service.accept(connection);
            return;
        }
        if (endpoint.host() instanceof Host.Address address && AddressRange.MADE_UP.contains(address.value())) {
            throw EgressRefusal.blocked("this made-up address stands for no name. Look the name up again");
        }
        Decision decision = tool.egress().decideConnection(endpoint);
        // What an allow rule covers is the real server, which may have more than the service does.
        boolean kept = originServices.stream().anyMatch(origins -> origins.keeps(endpoint));
        if ((kept || !decision.allowed()) && serveOrigin(link, connection)) {
            return;
        }
        EgressRefusal.unless(decision);
        link.record().allowedBy(decision);
        upload.check();
        download.check();
        RelayEnd guest = new RelayEnd(
                link.record().sent.counting(upload.counting(connection.input())),
                download.counting(link.record().received.counting(connection.output())),
                connection::shutdownOutput);
        new ConnectionRelay(egress, tool, guestTls, link, guest).run();
    }

    private boolean serveOrigin(ProxiedConnection link, GuestConnection connection) throws IOException {
        for (OriginService service : originServices) {
            Optional<URI> origin = service.originAt(link.endpoint());
            if (origin.isPresent()) {
                (origin.get().getScheme().equals("https") ? guestTls.unwrap(link, connection) : Optional.of(connection))
                        .ifPresent(plain -> service.accept(origin.get(), plain));
                return true;
            }
        }
        return false;
    }

    private synchronized void admit(ProxiedConnection link) throws IOException {
        if (closed) {
            throw new IOException("the VM's network is closed");
        }
        if (links.size() >= tool.egress().maxConnections()) {
            throw EgressRefusal.blocked(links.size() + " connections are open already, which is the limit "
                    + tool.egress().key("max-connections") + ". Close some first");
        }
        links.add(link);
    }

    private synchronized void release(ProxiedConnection link) {
        links.remove(link);
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        endConnections();
        egress.closed(this);
    }

    public void endConnections() {
        List<ProxiedConnection> open;
        synchronized (this) {
            open = List.copyOf(links);
        }
        open.forEach(ProxiedConnection::abort);
    }
}
