package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.AddressRange;
import dev.bulkhead.policy.Decision;
import dev.bulkhead.policy.EgressRule;
import dev.bulkhead.policy.Endpoint;
import dev.bulkhead.policy.GuestLoopback;
import dev.bulkhead.policy.Host;
import dev.bulkhead.policy.HostPattern;
import dev.bulkhead.policy.Secret;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Trail;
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

/** The network of one VM, under one tool's policy. Safe for any thread. */
public final class ToolNetwork implements GuestNetwork {
    private static final int SERVICE_PORT = 80;

    private final Egress egress;
    private final ToolPolicy tool;
    private final Trail trail;
    private final Map<Host, Consumer<GuestConnection>> services = new HashMap<>();
    private final List<OriginService> originServices = new ArrayList<>();
    private final GuestTls guestTls;
    private final MadeUpAddresses addresses = new MadeUpAddresses();
    private final Denials denials = new Denials();
    private final ByteCap upload;
    private final ByteCap download;
    private final Set<Link> links = new HashSet<>();
    private boolean closed;

    ToolNetwork(Egress egress, ToolPolicy tool, Map<String, Consumer<GuestConnection>> services, Trail trail) {
        this.trail = trail;
        this.egress = egress;
        this.tool = tool;
        this.guestTls = new GuestTls(egress::authority);
        this.upload = new ByteCap(tool.egress().maxUpload(), tool.egress().key("max-upload"));
        this.download = new ByteCap(tool.egress().maxDownload(), tool.egress().key("max-download"));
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
    public Optional<byte[]> answer(byte[] query) {
        return DnsAnswers.answer(query, this::lookUp);
    }

    private Optional<InetAddress> lookUp(Host.Name name, boolean wantsIpv4) {
        // The guest's /etc/hosts has its own name for IPv4 alone, so resolvers come here for the rest.
        if (name.equals(GuestLoopback.HOST_NAME) && !wantsIpv4) {
            return Optional.empty();
        }
        Decision decision = tool.egress().decideLookup(name);
        boolean served = services.containsKey(name)
                || (!decision.allowed() && originServices.stream().anyMatch(service -> service.answersFor(name)));
        if (!served) {
            trail.noteOnce(trail.event(EventType.NET_LOOKUP)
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
    public void serve(InetSocketAddress destination, GuestConnection connection) {
        InetAddress address = destination.getAddress();
        Host host = addresses.nameOf(address).orElseGet(() -> new Host.Address(address));
        Endpoint endpoint = new Endpoint(host, destination.getPort());
        Link link = new Link(endpoint, connection, egress.threads(), denials, trail);
        try {
            link.run(() -> {
                admit(link);
                route(endpoint, link, connection);
            });
        } finally {
            release(link);
        }
    }

    private void route(Endpoint endpoint, Link link, GuestConnection connection) throws IOException {
        Consumer<GuestConnection> service = services.get(endpoint.host());
        if (service != null && endpoint.port() == SERVICE_PORT) {
            service.accept(connection);
            return;
        }
        if (endpoint.host() instanceof Host.Address address && AddressRange.MADE_UP.contains(address.value())) {
            throw Refusal.blocked("this made-up address stands for no name. Look the name up again");
        }
        Decision decision = tool.egress().decideConnection(endpoint);
        // What an allow rule covers is the real server, which may have more than the service does.
        if (!decision.allowed() && serveOrigin(link, connection)) {
            return;
        }
        Refusal.unless(decision);
        link.record().allowedBy(decision);
        upload.check();
        download.check();
        Pipe guest = new Pipe(
                link.record().sent.counting(upload.counting(connection.input())),
                download.counting(link.record().received.counting(connection.output())),
                connection::shutdownOutput);
        new Relay(egress, tool, guestTls, link, guest).run();
    }

    private boolean serveOrigin(Link link, GuestConnection connection) throws IOException {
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

    private synchronized void admit(Link link) throws IOException {
        if (closed) {
            throw new IOException("the VM's network is closed");
        }
        if (links.size() >= tool.egress().maxConnections()) {
            throw Refusal.blocked(links.size() + " connections are open already, which is the limit "
                    + tool.egress().key("max-connections") + ". Close some first");
        }
        links.add(link);
    }

    private synchronized void release(Link link) {
        links.remove(link);
    }

    @Override
    public void close() {
        List<Link> open;
        synchronized (this) {
            closed = true;
            open = List.copyOf(links);
        }
        open.forEach(Link::abort);
        egress.closed(this);
    }
}
