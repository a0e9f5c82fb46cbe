package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.ProjectRegistry;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The host's own go and the template's curl, in a real VM. {@code bulkhead test --projects} runs the other clients. */
class ProjectPackagesIT {
    @Test
    void aGuestsClientsFindTheCacheAndItsRefusalsReachTheResultAndTheSuggestions() throws Exception {
        String goRoot = Programs.run(List.of("go", "env", "GOROOT"), false).text();
        try (ProjectRegistry registry = new ProjectRegistry();
                Rig rig = new Rig()) {
            registry.module("example.org/lib", "v1.0.0", Instant.EPOCH);
            registry.artifact("org.example:lib", "1", "jar", Instant.EPOCH);
            registry.crate("other", "1.0.0", Instant.EPOCH);
            Path programs = Files.createDirectory(rig.home.resolve("programs"));
            Files.copy(Path.of(goRoot, "bin", "go"), programs.resolve("go"), StandardCopyOption.COPY_ATTRIBUTES);
            rig.policy("""
                    packages:
                      go: {registry: '%1$s', allow: [example.org/lib]}
                      maven: {registry: '%1$s', aliases: ['https://maven.test/m2'], allow: ['org.example:lib']}
                      cargo: {registry: '%1$s', aliases: ['https://crates.test']}
                    tools:
                      execute: {packages: cache, env: {GOROOT: /opt, GONOSUMDB: example.org}}
                    """.formatted(registry.url()))
                    .flags("--mount", programs + ":/mnt/bin")
                    .start();

            assertThat(rig.out("""
                            /mnt/bin/go mod download example.org/lib@latest && cat ~/go/pkg/mod/example.org/lib@v1.0.0/go.mod
                            curl -fsS --cacert "$CARGO_HTTP_CAINFO" https://crates.test/crates/other/1.0.0/download https://maven.test/m2/org/example/lib/1/lib-1.jar
                            test -s /run/bulkhead/ca-java.jks
                            """)).isEqualTo("module example.org/lib\nother 1.0.0/org/example/lib/1/lib-1.jar");
            assertThat(rig.execute("curl -fs https://maven.test/m2/org/example/more/1/more-1.pom"
                                    + " $GOPROXY/example.org/more.zip/@v/v1.0.0.mod")
                            .text())
                    .contains("Refused the maven package org.example:more: packages.maven.allow does not list it");
            rig.stop();

            assertThat(rig.command("audit", "show", "--json").out())
                    .contains("example.org/lib", "org.example:lib", "cargo");
            assertThat(rig.command("policy", "suggest").out()).contains("org.example:more", "example.org/more.zip");
        }
    }
}
