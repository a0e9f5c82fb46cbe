package dev.bulkhead.runtime.audit;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.LockFile;
import dev.bulkhead.runtime.host.PrivateFiles;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The writing end of a state folder's audit log. Making one touches no file. */
public final class AuditLog implements Recorder, AutoCloseable {
    private static final Duration CHECKPOINT_AFTER = Duration.ofSeconds(10);
    private static final Duration RETENTION_EVERY = Duration.ofHours(1);

    private final List<Recorder> listeners = new CopyOnWriteArrayList<>();
    private final Supplier<AuditSettings> settings;
    private final LogFolder folder;
    private final HashChain chain;
    private final Retention retention;
    private final Duration checkpointAfter;

    /** Whether this process has written an event since its last checkpoint. */
    private final AtomicBoolean unsigned = new AtomicBoolean();

    private final AtomicBoolean writing = new AtomicBoolean();
    private final AtomicLong lost = new AtomicLong();
    private final Object upkeep = new Object();
    private volatile boolean checkpointFailed;
    private volatile boolean closed;
    private @Nullable Future<?> timer;

    public AuditLog(Path state, Supplier<AuditSettings> settings) {
        this(state, settings, Clock.systemUTC(), CHECKPOINT_AFTER);
    }

    AuditLog(Path state, Supplier<AuditSettings> settings, Clock clock, Duration checkpointAfter) {
        this.settings = settings;
        this.checkpointAfter = checkpointAfter;
        folder = LogFolder.in(state);
        chain = new HashChain(folder, clock);
        retention = new Retention(folder, chain, clock);
    }

    /** The listener gets each of this process's events, even while the log is switched off. It must not block. */
    public void listen(Recorder listener) {
        listeners.add(listener);
    }

    @Override
    public void record(AuditEvent event) {
        try {
            AuditSettings now = settings.get();
            if (now.enabled()) {
                write(event, now);
            } else if (writing.getAndSet(false)) {
                unsigned.set(true);
                tryUpkeep("disabled");
            }
        } finally {
            for (Recorder listener : listeners) {
                listener.record(event);
            }
        }
    }

    private void write(AuditEvent event, AuditSettings now) {
        String body = RecordBody.of(event.scope(), event.data());
        long keep = now.retention().isPresent() ? now.retention().get().toSeconds() : ChainedRecord.FOREVER;
        try {
            if (checkpointFailed) {
                // Records that cannot be signed or put on disk are not being kept as promised.
                signAndSync("retry");
            }
            chain.turn(() -> {
                noteLost();
                chain.add(event.type().id(), body, keep, now.rotateAt().bytes());
                return event;
            });
        } catch (IOException e) {
            lost.incrementAndGet();
            throw failure(e);
        }
        writing.set(true);
        if (!unsigned.getAndSet(true)) {
            schedule(checkpointAfter);
        }
        if (closed) {
            tryUpkeep("close");
        }
    }

    /** Whether an event could be recorded now. After a failure it finds that out by writing. */
    public boolean isWritable() {
        if (!settings.get().enabled()) {
            return true;
        }
        try {
            if (lost.get() > 0 || checkpointFailed) {
                signAndSync("retry");
            }
            return chain.turn(() -> Files.isWritable(chain.openFile().orElse(folder.path()))
                    && folder.path().toFile().getFreeSpace() > 0);
        } catch (IOException | Fault e) {
            return false;
        }
    }

    /** Signs the log as it stands, and returns that record's line, for keeping somewhere else. */
    public String checkpoint() throws IOException {
        folder.requireLog();
        return signAndSync("export").text();
    }

    /** Removes the finished files that are older than this, whatever their writers asked for. Returns how many. */
    public int prune(Duration age) throws IOException {
        folder.requireLog();
        chain.warmUp();
        return chain.turn(() -> {
            retention.rotateIfOld();
            return retention.remove(age, true);
        });
    }

    private void noteLost() throws IOException {
        long count = lost.get();
        if (count > 0) {
            chain.sign(LogEventType.LOST, Map.of("count", count));
            lost.addAndGet(-count);
        }
    }

    private ChainedRecord signAndSync(String reason) throws IOException {
        boolean done = false;
        try {
            chain.warmUp();
            HashChain.Written signed = chain.turn(() -> {
                noteLost();
                unsigned.set(false);
                return chain.sign(LogEventType.CHECKPOINT, Map.of("reason", reason));
            });
            // Outside the turn, so that no call waits for the disk.
            PrivateFiles.sync(signed.file());
            LockFile.holding(folder.lock(), () -> {
                folder.noteCheckpoint(signed.link());
                return signed;
            });
            done = true;
            return signed.link();
        } finally {
            checkpointFailed = !done;
        }
    }

    private void tryUpkeep(String reason) {
        synchronized (upkeep) {
            try {
                if (unsigned.get() || checkpointFailed || lost.get() > 0) {
                    signAndSync(reason);
                }
                AuditSettings now = settings.get();
                if (writing.get() && now.enabled()) {
                    chain.turn(() -> {
                        retention.rotateIfOld();
                        return now.retention().isPresent()
                                ? retention.remove(now.retention().get(), false)
                                : 0;
                    });
                }
            } catch (IOException | Fault e) {
                System.getLogger(AuditLog.class.getName())
                        .log(Level.WARNING, "The audit log could not be signed or tidied: " + e.getMessage());
            }
        }
    }

    private synchronized void schedule(Duration delay) {
        if (timer != null) {
            timer.cancel(false);
        }
        timer = closed ? null : Threads.after("audit-checkpoint", delay, this::onTimer);
    }

    private void onTimer() {
        synchronized (upkeep) {
            if (!closed) {
                tryUpkeep("time");
            }
        }
        synchronized (this) {
            schedule(unsigned.get() || checkpointFailed ? checkpointAfter : RETENTION_EVERY);
        }
    }

    private Fault failure(IOException cause) {
        String what = cause instanceof FileSystemException ? cause.toString() : cause.getMessage();
        return new Fault(
                Fault.Code.STORAGE_FAILED,
                "The audit log cannot be written, and nothing runs unrecorded: " + what
                        + ". The operator should check the free space and the permissions of " + folder.path() + ".",
                cause);
    }

    /** Signs what this process wrote. An event that comes later is still recorded, and signed at once. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            schedule(Duration.ZERO);
            tryUpkeep("close");
        }
    }
}
