package dev.bulkhead.server.support;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The classes that a server loads to start and to run a call, recorded once for each build. The tests start hundreds of
 * JVMs, and this takes about a quarter off each. It is used if {@code bulkhead.class-archive} is true.
 */
final class ClassArchive {
    /** The JVM's remarks on an archive would be taken for the server's. One that it cannot use changes nothing. */
    private static final String QUIET = "-Xlog:cds*=off:stderr";

    private static Optional<List<String>> flags = Optional.empty();

    private ClassArchive() {}

    /** For a JVM whose class path starts with today's jar. */
    static synchronized List<String> flags() throws IOException {
        if (!Boolean.getBoolean("bulkhead.class-archive")) {
            return List.of();
        }
        if (flags.isEmpty()) {
            Path jar = ServerProcess.todaysJar();
            Path archive = jar.getParent().resolveSibling("server-classes.jsa");
            // Maven runs the tests in two JVMs.
            try (FileChannel lock = FileChannel.open(archive.resolveSibling("server-classes.lock"), CREATE, WRITE)) {
                lock.lock();
                if (archive.toFile().lastModified() < jar.toFile().lastModified()) {
                    record(archive);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("while the server's classes were being recorded");
            }
            flags = Optional.of(List.of("-XX:SharedArchiveFile=" + archive, QUIET));
        }
        return flags.get();
    }

    private static void record(Path archive) throws IOException, InterruptedException {
        Files.deleteIfExists(archive);
        Path state = Files.createTempDirectory("bulkhead-test-");
        try (ServerProcess server = ServerProcess.builder(state)
                        .jarAlone()
                        .jvmFlags("-XX:ArchiveClassesAtExit=" + archive, QUIET)
                        .serve();
                TestClient client = server.connect(Transport.HTTP)) {
            client.call("execute", Map.of("code", "true"));
        } finally {
            Folders.delete(state);
        }
    }
}
