package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import java.util.List;

/** A file on the host, held for the length of one request. */
record OpenPath(Share share, TreePath path) implements AutoCloseable {
    Stat stat() throws Errno {
        return path.stat();
    }

    /** For reading. */
    Descriptor descriptor() {
        return path.descriptor();
    }

    /** Its names below its share's root. */
    List<FileName> route() {
        return path.route();
    }

    List<FileName> routeTo(FileName child) {
        return path.routeTo(child);
    }

    OpenPath child(FileName name) throws Errno {
        return new OpenPath(share, path.child(name));
    }

    boolean hides(FileName child) {
        return share.guard().isPresent()
                && share.hides(routeTo(child).stream().map(FileName::toString).toList());
    }

    /** A device never passes, and a socket or FIFO only in a volume, where the guest itself made it. */
    boolean shows(int type) {
        return type == Stat.FILE
                || type == Stat.FOLDER
                || type == Stat.LINK
                || (share.guard().isEmpty() && (type == Stat.FIFO || type == Stat.SOCKET));
    }

    @Override
    public void close() {
        path.close();
    }
}
