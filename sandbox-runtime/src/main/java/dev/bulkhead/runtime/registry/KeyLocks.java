package dev.bulkhead.runtime.registry;

import java.io.InterruptedIOException;
import java.util.HashSet;
import java.util.Set;

/** The store's entries that are being made. A client that asks for one of them joins the download under way. */
final class KeyLocks {
    private final Set<String> underWay = new HashSet<>();

    synchronized void lock(String key) throws InterruptedIOException {
        try {
            while (!underWay.add(key)) {
                wait();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    synchronized void unlock(String key) {
        underWay.remove(key);
        notifyAll();
    }
}
