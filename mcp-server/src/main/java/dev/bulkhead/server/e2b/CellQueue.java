package dev.bulkhead.server.e2b;

import java.util.OptionalInt;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** One context's cells take turns, and are counted. */
final class CellQueue {
    private final Semaphore turn = new Semaphore(1, true);
    private int count;

    /** Returns the cell's number, or nothing once its caller has gone. After a number, call {@link #leave}. */
    OptionalInt enter(BooleanSupplier stillWanted) throws InterruptedException {
        while (!turn.tryAcquire(1, TimeUnit.SECONDS)) {
            if (!stillWanted.getAsBoolean()) {
                return OptionalInt.empty();
            }
        }
        return OptionalInt.of(++count);
    }

    void leave() {
        turn.release();
    }
}
