package dev.bulkhead.runtime.sandbox;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.packages.ToolImage;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxOwnership;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The one way to hold a sandbox. Many calls can share one, and while any does it is not paused. Pausing, copying,
 * restoring and deleting need an exclusive lease. A lease is no thread's, so a job can carry it.
 */
public final class SandboxLease implements AutoCloseable {
    /** Each step of an opening has a limit of its own. */
    private static final Duration OPENING_PATIENCE = Duration.ofDays(1);

    final SandboxAddress address;
    private final SandboxLocks locks;
    private final SandboxLocks.Entry entry;
    private final boolean exclusive;
    /** The sandbox that a call uses by this lease. */
    private volatile @Nullable Sandbox used;

    private boolean released;

    SandboxLease(SandboxLocks locks, SandboxAddress address, SandboxLocks.Entry entry, boolean exclusive) {
        this.locks = locks;
        this.address = address;
        this.entry = entry;
        this.exclusive = exclusive;
    }

    /** For an exclusive lease. Returns whether those who were sharing the sandbox have left. An interrupt closes it. */
    boolean awaitSoleUse(Duration patience) throws InterruptedException {
        try {
            return locks.await(() -> entry.sharers == 0, patience);
        } catch (InterruptedException e) {
            close();
            throw e;
        }
    }

    /** Waits for another's opening. Returns true if the sandbox is then stored, and the caller is to open it. */
    boolean beginOpening() throws InterruptedException {
        synchronized (locks) {
            locks.await(() -> entry.state != SandboxState.OPENING, OPENING_PATIENCE);
            if (entry.state == SandboxState.RUNNING) {
                return false;
            }
            move(SandboxState.Move.OPEN);
            return true;
        }
    }

    void opened(Sandbox sandbox) {
        synchronized (locks) {
            move(SandboxState.Move.OPENED);
            entry.sandbox = sandbox;
        }
    }

    void move(SandboxState.Move move) {
        synchronized (locks) {
            entry.state = entry.state.after(move, exclusive && entry.sharers == 0);
            if (entry.state == SandboxState.STORED) {
                entry.sandbox = null;
            }
            // An exclusive lease goes on to copy or remove the folder.
            if (!exclusive) {
                locks.disownIfStored(entry);
            }
            locks.notifyAll();
        }
    }

    /** What keeps other processes out of the sandbox, if this process has it. */
    Optional<SandboxOwnership.Claim> claim() {
        synchronized (locks) {
            return Optional.ofNullable(entry.claim);
        }
    }

    /** It is kept while the sandbox is open or this lease is exclusive. */
    void own(SandboxOwnership.Claim claim) {
        synchronized (locks) {
            entry.claim = claim;
        }
    }

    Optional<Sandbox> open() {
        synchronized (locks) {
            return Optional.ofNullable(entry.sandbox);
        }
    }

    /** From now until it is closed, the lease counts as use of the open sandbox. */
    void use() {
        used = open().orElseThrow();
        sandbox().touch();
    }

    Sandbox sandbox() {
        return requireNonNull(used);
    }

    /** Starts the VM of a custom tool or a hosted server. It has the operator's packages, and never the sandbox's. */
    public ToolSession startVm(ToolPolicy tool, ToolImage image, CallContext context) throws IOException {
        return image.loadInto(sandbox().vms.start(sandbox().plan(tool, image.template(), context), context));
    }

    /** What the sandbox has to tell the caller, such as that it is new. */
    public List<String> drainNotes() {
        return sandbox().drainNotes();
    }

    /** Lets the sandbox be paused before the lease is closed. */
    void release() {
        Sandbox sandbox = used;
        if (sandbox != null) {
            sandbox.touch();
        }
        synchronized (locks) {
            if (!released) {
                released = true;
                locks.leave(address, entry, exclusive);
            }
        }
    }

    @Override
    public void close() {
        release();
    }
}
