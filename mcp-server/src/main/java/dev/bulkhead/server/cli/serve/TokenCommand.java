package dev.bulkhead.server.cli.serve;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.StoredToken;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.TextTable;
import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "token",
        description = "Makes, lists and revokes bearer tokens.",
        subcommands = {TokenCommand.Create.class, TokenCommand.Show.class, TokenCommand.Revoke.class})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class TokenCommand {
    private static final List<String> COLUMNS = List.of("id", "tenant", "user", "role", "state", "created", "expires");

    /** What the three have in common. */
    private abstract static class Action implements Callable<Integer> {
        @Spec
        CommandSpec spec;

        @Mixin
        CommonFlags flags;

        @Mixin
        JsonFlag json;

        TokenStore store() {
            return new TokenStore(flags.stateDir(), InstantSource.system());
        }

        void record(AuditEvent event) {
            AuditSettings settings = flags.policy().operations().audit();
            try (AuditLog log = new AuditLog(flags.stateDir(), () -> settings)) {
                log.record(event);
            }
        }
    }

    @Command(name = "create", description = "Prints a new token. Only its hash is kept.")
    static final class Create extends Action {
        private static final Duration LONGEST = Duration.ofDays(3650);

        @Option(names = "--tenant", paramLabel = "NAME", description = "Default: ${DEFAULT-VALUE}.")
        private String tenant = "default";

        @Option(
                names = "--user",
                paramLabel = "NAME",
                required = true,
                description = "Tokens of one user share sandboxes.")
        private String user;

        @Option(
                names = "--role",
                paramLabel = "ROLE",
                description = "user, auditor or operator. Default: ${DEFAULT-VALUE}.")
        private String role = Role.USER.id();

        @Option(
                names = "--expires",
                paramLabel = "TIME",
                description = "As in 12h or 30d, or never. Default: ${DEFAULT-VALUE}.")
        private String expires = "90d";

        @Override
        public Integer call() throws IOException, InterruptedException {
            Role chosen = Role.fromId(role)
                    .orElseThrow(
                            () -> new Fault(Fault.Code.INVALID_ARGUMENT, "--role takes user, auditor or operator."));
            warnIfUnlisted();
            TokenStore.Issued issued = store().create(new Caller(tenant, user), chosen, lifetime(), this::record);
            Map<String, Object> fields = fields(issued.token());
            fields.put("token", issued.value());
            if (!json.wanted()) {
                spec.commandLine()
                        .getErr()
                        .println("Made the token " + describe(issued.token()) + ". It expires: " + fields.get("expires")
                                + ". It is shown only this once:");
            }
            json.print(spec.commandLine().getOut(), issued.value(), fields);
            return 0;
        }

        /** A slip in the name would otherwise give the server's policy unnoticed. */
        private void warnIfUnlisted() {
            Set<String> listed = flags.policy().operations().tenants().keySet();
            if (!listed.isEmpty() && !listed.contains(tenant)) {
                spec.commandLine()
                        .getErr()
                        .println("Warning: the policy's tenants do not include " + tenant
                                + " (case matters), so it gets the server's own policy and quotas.");
            }
        }

        private Optional<Duration> lifetime() {
            if (expires.equals("never")) {
                return Optional.empty();
            }
            try {
                Duration lifetime = Durations.parse(expires);
                if (lifetime.isZero() || lifetime.compareTo(LONGEST) > 0) {
                    throw new IllegalArgumentException("it must be above 0 and at most " + LONGEST.toDays() + "d");
                }
                return Optional.of(lifetime);
            } catch (IllegalArgumentException e) {
                throw new Fault(Fault.Code.INVALID_ARGUMENT, "--expires: " + e.getMessage() + ", or never.", e);
            }
        }
    }

    @Command(name = "list", description = "Lists the tokens, without their values.")
    static final class Show extends Action {
        @Option(names = "--tenant", paramLabel = "NAME", description = "Only this tenant's.")
        private @Nullable String tenant;

        @Override
        public Integer call() throws IOException {
            List<Map<String, Object>> tokens =
                    store().list(problem -> spec.commandLine().getErr().println("Warning: " + problem)).stream()
                            .filter(token ->
                                    tenant == null || token.caller().tenant().equals(tenant))
                            .map(TokenCommand::fields)
                            .toList();
            json.print(
                    spec.commandLine().getOut(),
                    tokens.isEmpty() ? "No tokens." : table(tokens),
                    Map.of("tokens", tokens));
            return 0;
        }
    }

    @Command(name = "revoke", description = "Ends a token, and whatever it has open on a running server.")
    static final class Revoke extends Action {
        @Parameters(paramLabel = "ID", description = "As list shows it, or the token itself.")
        private String id;

        @Override
        public Integer call() throws IOException, InterruptedException {
            StoredToken token = store().revoke(id, this::record);
            json.print(spec.commandLine().getOut(), "Revoked the token " + describe(token) + ".", fields(token));
            return 0;
        }
    }

    private static String describe(StoredToken token) {
        return token.id() + " (tenant " + token.caller().tenant() + ", user "
                + token.caller().user() + ", role " + token.role().id() + ")";
    }

    private static Map<String, Object> fields(StoredToken token) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("id", token.id());
        fields.put("tenant", token.caller().tenant());
        fields.put("user", token.caller().user());
        fields.put("role", token.role().id());
        fields.put("state", token.state(Instant.now()).id());
        fields.put("created", time(token.created()));
        fields.put("expires", time(token.expires()));
        token.revoked().ifPresent(time -> fields.put("revoked", time(time)));
        return fields;
    }

    private static String time(Instant time) {
        return time.equals(Instant.MAX)
                ? "never"
                : time.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    private static String table(List<Map<String, Object>> tokens) {
        List<List<Object>> rows = tokens.stream()
                .map(token -> COLUMNS.stream()
                        .map(column -> token.getOrDefault(column, ""))
                        .toList())
                .toList();
        return new TextTable(COLUMNS, rows).text();
    }
}
