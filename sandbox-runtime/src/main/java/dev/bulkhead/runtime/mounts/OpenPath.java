package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.util.ArrayList;
import java.util.List;

/** A file on the host, held for the length of one request, with its names below its share's root. */
record OpenPath(Share share, List<FileName> route, Descriptor descriptor) implements AutoCloseable {
    Stat stat() throws Errno {
        return descriptor.stat();
    }

    List<FileName> routeTo(FileName child) {
        List<FileName> longer = new ArrayList<>(route);
        longer.add(child);
        return longer;
    }

    OpenPath child(FileName name) throws Errno {
        return new OpenPath(share, routeTo(name), descriptor.child(name));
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
        descriptor.close();
    }
}
