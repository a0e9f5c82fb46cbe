package dev.bulkhead.runtime.mounts;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonFormat.Shape;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** The content of files.json, which {@link SavedTables} writes. What comes in thousands is an array with no names. */
@SuppressWarnings("ArrayRecordComponent") // They are stored, and never compared.
record StoredTables(
        long lastNode,
        long lastHandle,
        Map<String, Long> roots,
        List<StoredName> names,
        List<StoredHandle> handles,
        OptionalLong lastPlaceholder,
        List<StoredLock> indexLocks) {

    /** A name with node 0 is one that the guest remembers as missing, and its row ends there. */
    @JsonFormat(shape = Shape.ARRAY)
    record StoredName(long parent, byte[] name, long node, long lookups, int type, long inode) {
        @JsonValue
        List<Object> row() {
            return node == 0 ? List.of(parent, name, node) : List.of(parent, name, node, lookups, type, inode);
        }
    }

    /** Only a file that has no name left has a {@code mode}, and only one that was moved a path and an inode. */
    record StoredHandle(
            long id,
            long node,
            String root,
            boolean writable,
            List<StoredEntry> listing,
            OptionalInt mode,
            Optional<byte[]> path,
            OptionalLong inode) {}

    @JsonFormat(shape = Shape.ARRAY)
    record StoredEntry(byte[] name, long inode, int type) {}

    record StoredLock(
            int process,
            long folder,
            long inode,
            List<StoredPlaceholder> placeholders,
            List<byte[]> removed,
            List<byte[]> conflicts) {}

    @JsonFormat(shape = Shape.ARRAY)
    record StoredPlaceholder(long id, byte[] route, int mode, long size) {}
}
