package dev.bulkhead.runtime.secrets;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.runtime.fault.Fault;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The values of a policy's secrets. One for each server; safe for any thread. */
public final class SecretStore {
    private static final Duration COMMAND_TIMEOUT = Duration.ofSeconds(30);
    private static final int REMEMBERED_VALUES = 256;

    private final SecretReader reader;
    private final Clock clock;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private volatile SecretEncodings known = new SecretEncodings(List.of());

    /** Reads the values that need no command, so that they are redacted from the start. */
    public SecretStore(Policy policy, Map<String, String> environment) {
        this(policy, environment, Clock.systemUTC(), COMMAND_TIMEOUT);
    }

    SecretStore(Policy policy, Map<String, String> environment, Clock clock, Duration commandTimeout) {
        this.reader = new SecretReader(environment, commandTimeout);
        this.clock = clock;
        policy.secrets().forEach(secret -> entries.put(secret.name(), new Entry(secret)));
        readAllWithoutCommands();
    }

    /**
     * The current value. A file is read each time; a command runs again once its lifetime has passed.
     *
     * @throws Fault if the source gives no value
     */
    public SecretValue value(Secret secret) {
        return entry(secret).current();
    }

    /** A sentence for each secret that has no value now. Runs no command. */
    public List<String> problems() {
        return readAllWithoutCommands();
    }

    /**
     * What the guest holds in the value's place. It depends on the name alone, so it stays good in files and
     * processes that outlive this server. It grants nothing: the tool's policy decides where it is replaced.
     */
    public static String placeholder(Secret secret) {
        return "bulkhead-" + secret.name() + "-placeholder";
    }

    /** Covers every secret, with the values that are read later too. Writes {@code [redacted NAME]}. */
    public Redactor redactor() {
        return new Redactor(() -> known, false);
    }

    /** Covers these secrets only. Writes one {@code *} for each byte, so lengths and framing hold. */
    public Redactor mask(List<Secret> secrets) {
        Set<String> names = secrets.stream().map(Secret::name).collect(Collectors.toSet());
        return new Redactor(() -> known.only(names), true);
    }

    private List<String> readAllWithoutCommands() {
        List<String> problems = new ArrayList<>();
        for (Entry entry : entries.values()) {
            try {
                if (!(entry.secret.source() instanceof Secret.FromCommand)) {
                    entry.current();
                }
            } catch (Fault fault) {
                problems.add(fault.getMessage());
            }
        }
        return problems;
    }

    private Entry entry(Secret secret) {
        return Objects.requireNonNull(entries.get(secret.name()), "not a secret of this policy");
    }

    private synchronized void remember(Entry entry, byte[] value) {
        if (entry.history.putIfAbsent(new String(value, ISO_8859_1), SecretEncoding.allOf(entry.secret.name(), value))
                != null) {
            return;
        }
        if (entry.history.size() > REMEMBERED_VALUES) {
            entry.history.remove(entry.history.keySet().iterator().next());
        }
        known = new SecretEncodings(entries.values().stream()
                .flatMap(each -> each.history.values().stream())
                .flatMap(List::stream)
                .toList());
    }

    /** Has its own lock, so that a slow command holds up only those who need its value. */
    private final class Entry {
        private final Secret secret;
        private final Map<String, List<SecretEncoding>> history = new LinkedHashMap<>();
        private @Nullable SecretValue cached;
        private Instant goodUntil = Instant.MIN;

        Entry(Secret secret) {
            this.secret = secret;
        }

        synchronized SecretValue current() {
            // The wall clock, since tokens go on expiring while a laptop sleeps.
            Instant now = clock.instant();
            if (cached == null || !now.isBefore(goodUntil)) {
                SecretValue value = reader.read(secret);
                remember(this, value.reveal());
                cached = value;
                if (secret.source() instanceof Secret.FromCommand command) {
                    goodUntil = command.lifetime().map(now::plus).orElse(Instant.MAX);
                }
            }
            return cached;
        }
    }
}
