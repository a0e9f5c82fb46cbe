package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.regex.Pattern;

/**
 * Origins that lock files name, and that no setting or index gives beforehand. They are read from the programs in the
 * template's Debian root.
 *
 * @param pipFiles where the files of pip's default index are, according to pip
 * @param yarn Yarn's name for npm's default registry, according to Corepack
 */
record ClientDefaults(Optional<URI> pipFiles, Optional<URI> yarn) {
    static final ClientDefaults NONE = new ClientDefaults(Optional.empty(), Optional.empty());

    private static final System.Logger LOG = System.getLogger(ClientDefaults.class.getName());
    private static final String FORMAT = "client-defaults-1";
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final int LONGEST = 4096;
    private static final String HOST = "([a-z0-9-]{1,63}(?:\\.[a-z][a-z0-9-]{0,62}){1,4})";
    private static final Pattern PIP_FILES = Pattern.compile("file_storage_domain=\"" + HOST + "\"");
    private static final Pattern YARN = Pattern.compile("https://" + HOST + "/yarn/-/");

    /** From the lines that client-defaults.sh finds. */
    static ClientDefaults parse(String lines) {
        return new ClientDefaults(origin(PIP_FILES, lines), origin(YARN, lines));
    }

    private static Optional<URI> origin(Pattern pattern, String lines) {
        return pattern.matcher(lines).results().findFirst().map(host -> URI.create("https://" + host.group(1) + "/"));
    }

    /** What a guest of this template has told before. A resumed guest's programs need it from their first moment. */
    static ClientDefaults stored(Template template, CacheStore store) {
        try {
            Optional<FileChannel> stored = store.open(key(template));
            if (stored.isEmpty()) {
                return NONE;
            }
            try (InputStream lines = Channels.newInputStream(stored.get())) {
                return parse(new String(lines.readNBytes(LONGEST), UTF_8));
            }
        } catch (IOException askedAgain) {
            return NONE;
        }
    }

    /** Only an {@code untouched} guest's answer is kept for others. */
    static ClientDefaults fromGuest(Template template, CacheStore store, Agent agent, boolean untouched)
            throws InterruptedException {
        String lines = "";
        try {
            lines = ask(agent);
            byte[] content = lines.getBytes(UTF_8);
            if (untouched) {
                store.put(key(template), output -> output.write(content)).close();
            }
        } catch (IOException e) {
            // The VM works without them. A lookup of either name is then refused with a note.
            LOG.log(
                    System.Logger.Level.WARNING,
                    "Could not read or keep the default registries of " + template.name(),
                    e);
        }
        return parse(lines);
    }

    private static String key(Template template) {
        return Hashes.name(List.of(FORMAT, template.id()));
    }

    private static String ask(Agent agent) throws IOException, InterruptedException {
        OutputTail lines = new OutputTail(LONGEST);
        String script = Resources.text(ClientDefaults.class, "client-defaults.sh");
        try (GuestProcess process = agent.start(GuestCommand.bash(script, List.of(), Map.of(), GuestCommand.ROOT))) {
            Future<?> deadline = Threads.after("client-defaults", PATIENCE, process::close);
            try {
                StreamingProcess.Exit exit = process.await(lines, lines);
                if (exit.code() != 0 || exit.signal() != 0) {
                    throw new IOException("the guest's search failed: " + CacheProblem.quote(lines.toString()));
                }
                return lines.toString();
            } finally {
                deadline.cancel(false);
            }
        }
    }
}
