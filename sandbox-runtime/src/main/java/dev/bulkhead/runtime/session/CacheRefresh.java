package dev.bulkhead.runtime.session;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.FileEvent;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.mounts.FileServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Keeps one guest's caches of its shared files up to date: before each call, and while its programs run. */
final class CacheRefresh {
    private final Agent agent;
    private final FileServer files;
    private final AtomicBoolean pushing = new AtomicBoolean();

    /** Where only the agent runs, there is nobody to tell between calls. */
    CacheRefresh(Agent agent, FileServer files, boolean runsPrograms) {
        this.agent = agent;
        this.files = files;
        files.follow(runsPrograms ? this::pushSoon : () -> {}, agent::runningTime);
    }

    /** It is synchronized since a call must not get ahead of notices that are still being delivered. */
    synchronized void beforeCall() throws IOException, InterruptedException {
        deliver(files.changes());
    }

    /** No notice is on its way meanwhile, so the saved tables hold all that the guest has not had. */
    synchronized void save(Path folder) throws IOException {
        files.save(folder);
    }

    private void deliver(List<byte[]> batches) throws IOException, InterruptedException {
        try {
            if (!batches.isEmpty()) {
                agent.refresh(batches);
            }
        } catch (IOException | InterruptedException e) {
            files.undelivered(batches);
            throw e;
        }
    }

    private void pushSoon() {
        if (!agent.isHalted() && pushing.compareAndSet(false, true)) {
            Threads.start("file-changes", this::push);
        }
    }

    private void push() {
        try {
            List<FileEvent> events;
            synchronized (this) {
                deliver(files.news());
                events = files.takeEvents();
            }
            if (!events.isEmpty()) {
                agent.sharedFiles().announce(events);
            }
        } catch (IOException | InterruptedException e) {
            // The VM is being saved, or has ended and its next call is told so.
        } finally {
            pushing.set(false);
        }
    }
}
