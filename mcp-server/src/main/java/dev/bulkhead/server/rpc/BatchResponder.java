package dev.bulkhead.server.rpc;

import java.util.ArrayList;
import java.util.List;

/** Gathers the replies to a batch's members into one array. */
final class BatchResponder implements Responder {
    private final Responder whole;
    private final List<Object> replies = new ArrayList<>();
    private int open;
    private boolean anyCancelled;

    BatchResponder(Responder whole, int members) {
        this.whole = whole;
        this.open = members;
    }

    @Override
    public void notification(Object message) {
        whole.notification(message);
    }

    @Override
    public boolean send(Object message) {
        return whole.send(message);
    }

    @Override
    public void onDrop(Runnable action) {
        whole.onDrop(action);
    }

    @Override
    public synchronized void reply(Object message) {
        replies.add(message);
        memberEnded();
    }

    @Override
    public synchronized void accepted() {
        memberEnded();
    }

    @Override
    public synchronized void cancelled() {
        anyCancelled = true;
        memberEnded();
    }

    private void memberEnded() {
        if (--open > 0) {
            return;
        }
        if (!replies.isEmpty()) {
            whole.reply(replies);
        } else if (anyCancelled) {
            whole.cancelled();
        } else {
            whole.accepted();
        }
    }
}
