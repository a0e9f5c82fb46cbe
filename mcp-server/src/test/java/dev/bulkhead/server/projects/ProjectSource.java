package dev.bulkhead.server.projects;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.HostRegistries;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * How a project's files get into /workspace/project of a sandbox.
 *
 * @param inPool an archive in Debian's pool, which the host fetches first, since the cache serves no sources of Debian's
 */
record ProjectSource(Optional<String> inPool, String script) {
    private static final String UNPACK = "mkdir project && tar -xzf source -C project --strip-components 1";

    /** {@code path} is below the package cache's own address. */
    static ProjectSource archive(String path) {
        return new ProjectSource(
                Optional.empty(), "curl -fsS -o source http://" + Template.CACHE_HOST + "/" + path + " && " + UNPACK);
    }

    static ProjectSource module(String pathAndVersion) {
        return new ProjectSource(
                Optional.empty(),
                "go mod download %1$s && cp -r --no-preserve=mode ~/go/pkg/mod/%1$s project".formatted(pathAndVersion));
    }

    static ProjectSource debian(String inPool, String sha256) {
        return new ProjectSource(Optional.of(inPool), "echo '" + sha256 + "  source' | sha256sum -c && " + UNPACK);
    }

    /** Returns the project's folder on the host. This also builds the toolchain's template, if that is missing. */
    Path fetch(Path folder, String toolchain) throws IOException, InterruptedException {
        if (inPool.isPresent()) {
            URI archive = HostRegistries.debian(false)
                    .orElseThrow(() -> new AssertionError(
                            "This project comes from Debian, which the host's apt must be set to use."));
            String address = archive.toString().replaceFirst("/*$", "/pool/main/") + inPool.get();
            Programs.Output fetched = Programs.run(
                    List.of(
                            "/usr/lib/apt/apt-helper",
                            "download-file",
                            address,
                            folder.resolve("source").toString()),
                    true);
            assertThat(fetched.succeeded()).as(fetched.text()).isTrue();
        }
        try (Rig rig = new Rig()) {
            rig.flags("--policy", "coding-agent", "--mount", folder + ":/workspace:rw");
            if (!toolchain.isEmpty()) {
                rig.flags("--toolchain", toolchain);
            }
            rig.start().out(script);
        }
        return folder.resolve("project");
    }
}
