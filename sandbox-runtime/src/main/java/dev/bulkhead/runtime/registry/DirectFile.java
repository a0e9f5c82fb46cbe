package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.util.List;
import java.util.Optional;

/** A file that an install request names by a URL which the operator allows. No index vouches for it. */
record DirectFile(PackageSource source, URI link) {
    static final String ROOT = "/url/";

    /** It ends in the file's own name, from which pip reads the package's. */
    String path() {
        return ROOT
                + Hashes.name(List.of(link.toString()))
                + link.getPath().substring(link.getPath().lastIndexOf('/'));
    }

    void serve(HttpExchange exchange) throws IOException {
        try (FileChannel content = source.file(link, Optional.empty(), source.sizeCap(), link.toString())) {
            Release unnamed = new Release("", "", content.size(), Optional.empty(), false);
            source.journal()
                    .fetched(
                            new FetchedFile(
                                    unnamed, link.toString(), Digest.of(content).toString()),
                            source.registry().secret());
            CacheReplies.file(exchange, content);
        }
    }
}
