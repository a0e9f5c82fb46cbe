package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.policy.egress.NetworkLimit;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.net.GuestConnection;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Owns one guest connection, its upstream socket and its second thread, and ends them together. */
final class ProxiedConnection {
    /** Blocking work on a link. */
    @FunctionalInterface
    interface Task {
        void run() throws IOException;
    }

    private final Endpoint endpoint;
    private final GuestConnection guest;
    private final Executor threads;
    private final DenialNotes denials;
    private final ConnectionAudit record;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final AtomicBoolean ending = new AtomicBoolean();
    private volatile CompletableFuture<Boolean> second = CompletableFuture.completedFuture(true);
    private volatile @Nullable Socket upstream;
    private volatile NetworkLimit limit = NetworkLimit.NONE;

    ProxiedConnection(
            Endpoint endpoint, GuestConnection guest, Executor threads, DenialNotes denials, ConnectionAudit record) {
        this.record = record;
        this.endpoint = endpoint;
        this.guest = guest;
        this.threads = threads;
        this.denials = denials;
    }

    Endpoint endpoint() {
        return endpoint;
    }

    /** Refuses the connection if its sandbox's own limit covers the host. */
    void limitBy(NetworkLimit sandboxes) throws EgressRefusal {
        limit = sandboxes;
        Optional<Decision> denial = sandboxes.denial(endpoint.host());
        if (denial.isPresent()) {
            throw EgressRefusal.blocked(denial.get().reason());
        }
    }

    /** Whether an address of the endpoint's host may be dialled. */
    Decision decideAddress(InetAddress address, EgressPolicy rules, Network network) {
        return limit.denial(endpoint.host(), new Host.Address(address))
                .orElseGet(() -> rules.decideAddress(endpoint, address, network));
    }

    ConnectionAudit record() {
        return record;
    }

    /** Runs the guest-to-server direction, waits for the other one, and ends the link. */
    void run(Task task) {
        guarded(() -> {
            try {
                task.run();
            } catch (RelayEnd.ServerStoppedReading e) {
                // The other direction ends by itself, after it has delivered the server's last words.
            }
            await(second);
            finish();
        });
    }

    /** Starts the server-to-guest direction. */
    void inBackground(Task task) throws IOException {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        second = done;
        try {
            threads.execute(() -> {
                guarded(task);
                done.complete(true);
            });
        } catch (RejectedExecutionException e) {
            throw new IOException("the server is shutting down", e);
        }
    }

    /** Runs a step that waits on the guest, whose streams have no time-out of their own. */
    void within(Duration limit, String otherwise, Task step) throws IOException {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        var unused = done.completeOnTimeout(false, limit.toMillis(), TimeUnit.MILLISECONDS)
                .thenAccept(inTime -> {
                    if (!inTime) {
                        fail(EgressRefusal.blocked(otherwise + " within " + Durations.format(limit)));
                    }
                });
        try {
            step.run();
        } finally {
            done.complete(true);
        }
    }

    /** Waits for the event, and throws if the link ends first. */
    <T> T await(CompletableFuture<T> event) throws IOException {
        try {
            CompletableFuture.anyOf(event, ended).get();
            if (!event.isDone()) {
                throw new EOFException("the connection has ended");
            }
            return event.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        } catch (ExecutionException e) {
            throw new IOException(e);
        }
    }

    /** A socket that ends with this link, in place of any earlier one. */
    Socket newSocket() throws IOException {
        closeUpstream();
        // The JVM's proxy settings must not send it anywhere but to the address that was checked.
        Socket socket = new Socket(Proxy.NO_PROXY);
        upstream = socket;
        if (ending.get()) {
            closeUpstream();
        }
        return socket;
    }

    void tell(String sentence) {
        denials.add(sentence);
    }

    /** Ends the link after what was written to the guest has been delivered. */
    void finish() {
        end(guest::close, Optional.empty());
    }

    void abort() {
        end(guest::reset, Optional.empty());
    }

    private void guarded(Task task) {
        boolean passed = false;
        try {
            task.run();
            passed = true;
        } catch (IOException e) {
            fail(e);
        } catch (Fault fault) {
            fail(EgressRefusal.failed(fault.getMessage()));
        } finally {
            if (!passed) {
                abort();
            }
        }
    }

    /** The sentence comes first, so that it is there by the time the program sees the reset. */
    private void fail(IOException failure) {
        for (Throwable cause = failure; cause != null && !ending.get(); cause = cause.getCause()) {
            if (cause instanceof EgressRefusal refusal) {
                tell(refusal.sentence(endpoint));
                end(guest::reset, Optional.of(refusal));
            }
        }
        abort();
    }

    private void end(Runnable endGuest, Optional<EgressRefusal> refusal) {
        if (ending.compareAndSet(false, true)) {
            closeUpstream();
            record.ended(refusal);
            endGuest.run();
            ended.complete(true);
        }
    }

    private void closeUpstream() {
        Socket socket = upstream;
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException e) {
            // The descriptor is released even when close reports an error.
        }
    }
}
