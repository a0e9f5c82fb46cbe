package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.FileName;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;

/** The notices that wait to be handed to a guest's kernel, in batches that fit a message. */
final class CacheNotices {
    private static final int STALE_NODE = 2;
    private static final int STALE_NAME = 3;
    private static final int DELETED = 6;
    private static final int BATCH = 60 * 1024;
    private static final int MAX_BATCHES = 64;

    private final List<byte[]> batches = new ArrayList<>();
    private final ByteArrayOutputStream batch = new ByteArrayOutputStream();

    void staleNode(FuseNode node) {
        add(new FuseReply().longs(node.id, 0, 0).finish(0, STALE_NODE));
    }

    void staleName(FuseNode folder, FileName name) {
        add(named(name, folder.id).finish(0, STALE_NAME));
    }

    /** Also tells the programs that watch the file itself. */
    void deleted(FuseNode folder, FileName name, FuseNode file) {
        add(named(name, folder.id, file.id).finish(0, DELETED));
    }

    private static FuseReply named(FileName name, long... nodes) {
        byte[] bytes = name.bytes();
        return new FuseReply(8 * nodes.length + 9 + bytes.length)
                .longs(nodes)
                .ints(bytes.length, 0)
                .bytes(bytes)
                .zeros(1);
    }

    private void add(byte[] notice) {
        batch.writeBytes(notice);
        if (batch.size() > BATCH) {
            endBatch();
        }
    }

    private void endBatch() {
        if (batch.size() > 0) {
            batches.add(batch.toByteArray());
            batch.reset();
        }
    }

    /** A guest that is not handed its notices, and yet goes on asking, must not fill the heap. */
    boolean isFull() {
        return batches.size() > MAX_BATCHES;
    }

    List<byte[]> take() {
        endBatch();
        List<byte[]> taken = List.copyOf(batches);
        batches.clear();
        return taken;
    }

    /** For batches that may not have arrived. */
    void putBack(List<byte[]> taken) {
        batches.addAll(0, taken);
    }
}
