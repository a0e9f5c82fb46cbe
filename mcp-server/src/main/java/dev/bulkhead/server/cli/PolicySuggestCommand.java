package dev.bulkhead.server.cli;

import dev.bulkhead.policy.Mount;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.PolicySet;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.suggest.Adviser;
import dev.bulkhead.runtime.suggest.Subject;
import dev.bulkhead.runtime.suggest.Suggestion;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "suggest",
        description = "Prints the smallest change that would allow what the audit log shows as denied.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class PolicySuggestCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private Json json;

    @Mixin
    private AuditFilterFlags chosen;

    @Override
    public Integer call() throws IOException {
        AuditFilter filter = chosen.filter();
        PolicySet policies = PolicySet.load(flags.policy());
        String tenant = filter.scope().tenant();
        Policy policy = policies.of(tenant);
        AuditReader log = new AuditReader(flags.stateDir());
        log.requireLog();
        Suggestion suggestion = Adviser.suggest(
                log,
                filter,
                new Subject(
                        policy,
                        Platform.hostMounts(policy, policies, Wiring.locations(flags.stateDir())),
                        policies.tenants().containsKey(tenant)
                                ? Set.of()
                                : flags.mounts().stream().map(Mount::at).collect(Collectors.toSet()),
                        name -> name.equals(tenant) || !policies.tenants().containsKey(name),
                        filter.scope().user().isEmpty()
                                ? flags.localCaller().user()
                                : filter.scope().user()));
        json.print(spec.commandLine().getOut(), suggestion.yaml(), suggestion.toMap());
        return 0;
    }
}
