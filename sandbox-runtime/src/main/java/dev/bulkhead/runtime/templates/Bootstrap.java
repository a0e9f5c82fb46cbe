package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Architecture;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.HostRegistries;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.host.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Makes a Debian root image with mmdebstrap, which needs no root where user namespaces are allowed. */
final class Bootstrap {
    static final Duration PATIENCE = Duration.ofMinutes(45);

    /** Every VM formats its disk, and the installer mounts and packs layers. */
    private static final List<String> ALWAYS =
            List.of("e2fsprogs", "erofs-utils", "mount", "passwd", "xz-utils", "zstd");

    /** finish-root.sh, and what it runs and installs. */
    private static final List<String> SCRIPTS = List.of(
            "finish-root.sh",
            "prepare-node.sh",
            "node-launcher.sh",
            "node-snapshot.js",
            "npm-cache.js",
            "npm-recorder.js",
            "prepare-python.sh",
            "copy-pip.py");

    private static final Path CA_BUNDLE =
            Path.of(System.getenv().getOrDefault("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt"));

    private final BaseDefinition definition;
    private final Path staging;

    Bootstrap(BaseDefinition definition, Path staging) {
        this.definition = definition;
        this.staging = staging;
    }

    /** All that shapes the image besides its definition. */
    static String recipe() {
        return SCRIPTS.stream()
                        .map(name -> Resources.text(Bootstrap.class, name))
                        .toList()
                        .toString()
                + ALWAYS
                + Template.MODULES
                + Template.CACHE_HOST;
    }

    /** Removes the work folder of a build whose machine went down under it. */
    static void cleanUpAfter(Path staging) throws IOException, InterruptedException {
        Path note = staging.resolve("work-folder");
        if (Files.exists(note)) {
            Programs.run(
                    List.of("bash", staging.resolve("bootstrap.sh").toString(), Files.readString(note), "clean"), true);
        }
    }

    /** Returns the folder that holds what finish-root.sh made. */
    Path run(Consumer<String> progress) throws IOException, InterruptedException {
        Programs.require("mmdebstrap", "mmdebstrap");
        Programs.require("mkfs.erofs", "erofs-utils");
        Programs.require("mount", "mount");
        if (!Programs.runningAsRoot()) {
            Programs.require("newuidmap", "uidmap");
        }
        writeInputs(Files.createDirectory(staging.resolve("in")));
        Path products = Files.createDirectory(staging.resolve("out"));
        Files.write(staging.resolve("bootstrap.sh"), Resources.bytes(Bootstrap.class, "bootstrap.sh"));
        // The namespace's root is a subordinate id, which cannot enter a private home folder.
        Path work = Files.createTempDirectory(Path.of("/var/tmp"), "bulkhead-template-");
        Files.setPosixFilePermissions(work, PosixFilePermissions.fromString("rwx--x--x"));
        Folders.writeAtomically(staging.resolve("work-folder"), work.toString().getBytes(UTF_8));

        List<String> command =
                new ArrayList<>(List.of("setsid", "--wait", "bash", "bootstrap.sh", work.toString(), "run"));
        command.add("--keyring=" + DebianKeyring.write(DebianKeyring.HOSTS, work));
        command.addAll(arguments());
        Process process = Programs.start(
                new ProcessBuilder(command).directory(staging.toFile()).redirectErrorStream(true));
        Future<?> deadline = Threads.after("bootstrap-deadline", PATIENCE, () -> stop(process));
        OutputTail log = new OutputTail(3000);
        try (BufferedReader lines = process.inputReader(UTF_8)) {
            for (String line; (line = lines.readLine()) != null; ) {
                log.write((withoutCredentials(line) + '\n').getBytes(UTF_8));
                step(line).ifPresent(progress);
            }
            if (process.waitFor() != 0) {
                throw failure(log.toString());
            }
        } finally {
            deadline.cancel(false);
            stop(process);
        }
        return products;
    }

    private void writeInputs(Path in) throws IOException, InterruptedException {
        for (String name : SCRIPTS) {
            Files.write(in.resolve(name), Resources.bytes(Bootstrap.class, name));
        }
        Files.writeString(in.resolve("kernel"), definition.kernel());
        Files.write(in.resolve("modules"), Template.MODULES);
        Files.write(in.resolve("pip"), definition.pip());
        Files.writeString(
                in.resolve("pip.conf"),
                HostRegistries.pip()
                        .map(index -> "[global]\nindex-url = " + index + "\n"
                                + (index.getScheme().equals("http") ? "trusted-host = " + index.getHost() + "\n" : ""))
                        .orElse(""));
        Files.writeString(in.resolve("apt-cache"), "http://" + Template.CACHE_HOST + "/apt");
        Files.write(in.resolve("ca.pem"), Files.readAllBytes(CA_BUNDLE));
    }

    private List<String> arguments() throws InterruptedException {
        String release = definition.release();
        List<String> arguments = new ArrayList<>(List.of(
                "--mode=unshare",
                "--format=null",
                "--skip=cleanup",
                "--variant=apt",
                "--architectures=" + Architecture.host().names.debian(),
                "--include=" + String.join(",", definition.apt()) + "," + String.join(",", ALWAYS),
                "--aptopt=Acquire::Retries \"3\"",
                "--dpkgopt=path-exclude=/usr/share/man/*",
                "--dpkgopt=path-exclude=/usr/share/info/*",
                "--dpkgopt=path-exclude=/usr/share/locale/*",
                "--dpkgopt=path-exclude=/usr/share/doc/*",
                "--dpkgopt=path-include=/usr/share/doc/*/copyright",
                "--customize-hook=mkdir -p \"$1/.build/in\"",
                "--customize-hook=sync-in in /.build/in",
                // The namespace's root may not be able to enter the folder that mmdebstrap runs in.
                "--customize-hook=cd / && bash \"$1/.build/in/finish-root.sh\" \"$1\"",
                "--customize-hook=sync-out /.build/out out",
                release,
                "/dev/null"));
        // With no mirror named, mmdebstrap takes Debian's own, security updates included.
        Optional<URI> mirror = HostRegistries.debian(false);
        Optional<URI> security = HostRegistries.debian(true);
        if (mirror.isPresent() && security.isPresent()) {
            arguments.add("deb " + mirror.get() + " " + release + " main");
            arguments.add("deb " + security.get() + " " + release + "-security main");
        }
        return arguments;
    }

    private static Optional<String> step(String line) {
        if (line.startsWith("STEP ")) {
            return Optional.of(line.substring(5));
        }
        return line.matches("I: (running apt-get update|downloading|extracting|installing).*")
                ? Optional.of(line.substring(3).replace("...", ""))
                : Optional.empty();
    }

    static String withoutCredentials(String text) {
        return text.replaceAll("://[^/@\\s]*@", "://");
    }

    /** bootstrap.sh ends the build and cleans up when its input closes. */
    private static void stop(Process process) {
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            process.destroy();
        }
    }

    private static Fault failure(String log) {
        String mend = log.matches("(?s).*(unshare|subuid|subgid|newuidmap).*")
                ? "Building without root needs user namespaces and a range for this user in /etc/subuid and"
                        + " /etc/subgid; `bulkhead doctor` checks both."
                : "Check that Debian's and Python's registries can be reached and that /var/tmp has 3 GiB free, then"
                        + " run `bulkhead setup`.";
        return new Fault(Fault.Code.HOST_NOT_READY, "The template could not be built. " + mend + "\n" + log);
    }
}
