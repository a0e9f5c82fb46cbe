package dev.bulkhead.server.cli.policy;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.suggest.PolicyAdvisor;
import dev.bulkhead.runtime.audit.suggest.Suggestion;
import dev.bulkhead.runtime.audit.suggest.TargetPolicy;
import dev.bulkhead.server.cli.audit.AuditFilterFlags;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.ServerFactory;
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
    private JsonFlag json;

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
        Suggestion suggestion = PolicyAdvisor.suggest(
                log,
                filter,
                new TargetPolicy(
                        policy,
                        ServerFactory.locations(flags.stateDir()).hostMounts(policy, policies),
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
