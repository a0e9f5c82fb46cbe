package dev.bulkhead.server.cli.policy;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.explain.SecretWarnings;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.ServerFactory;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "policy",
        description = "Checks and explains policies.",
        subcommands = {PolicyImportCommand.class, PolicySuggestCommand.class, PolicyAcceptCommand.class})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class PolicyCommand {
    @Spec
    private CommandSpec spec;

    static final class Question {
        @Option(names = "--reach", paramLabel = "HOST[:PORT]|URL", description = "May the tool connect there?")
        private @Nullable String reach;

        @Option(names = "--read", paramLabel = "PATH", description = "May the tool read this path in its VM?")
        private @Nullable String read;

        @Option(names = "--write", paramLabel = "PATH", description = "May the tool write it?")
        private @Nullable String write;
    }

    @Command(name = "check", description = "Reports a policy's first mistake, and mounts that this host cannot give.")
    int check(
            @Mixin CommonFlags flags,
            @Mixin JsonFlag json,
            @Parameters(arity = "0..1", paramLabel = "FILE", description = "The same as --policy.") @Nullable
                    String file)
            throws IOException {
        try {
            Policy policy = flags.policy(Optional.ofNullable(file));
            List<String> warnings = new ArrayList<>(explanationHere(policy).warnings());
            PolicySet.load(policy).all().stream()
                    .filter(tenants -> !tenants.source().equals(policy.source()))
                    .distinct()
                    .forEach(tenants -> explanationHere(tenants)
                            .warnings()
                            .forEach(warning -> warnings.add("In " + tenants.source() + ": " + warning)));
            warnings.addAll(ServerFactory.checkMounts(policy, flags.stateDir()));
            StringBuilder text = new StringBuilder("The policy " + policy.source() + " is valid.");
            warnings.forEach(warning -> text.append("\nWarning: ").append(warning));
            json.print(out(), text.toString(), Map.of("valid", true, "policy", policy.source(), "warnings", warnings));
            return 0;
        } catch (PolicyException | Fault e) {
            if (!json.wanted()) {
                throw e;
            }
            json.print(out(), "", Map.of("valid", false, "error", String.valueOf(e.getMessage())));
            return 1;
        }
    }

    @Command(
            name = "explain",
            description = "Prints what each tool can reach, or answers one question and ends with 1 for no.")
    int explain(
            @Mixin CommonFlags flags,
            @Mixin JsonFlag json,
            @Option(
                            names = "--tool",
                            paramLabel = "NAME",
                            defaultValue = "execute",
                            description = "Default: ${DEFAULT-VALUE}.")
                    String toolName,
            @Option(names = "--method", paramLabel = "METHOD", description = "Makes --reach one HTTP request.")
                    @Nullable
                    String method,
            @ArgGroup @Nullable Question question)
            throws IOException {
        Policy policy = flags.policy();
        Explanation explanation = explanationHere(policy);
        if (question == null) {
            json.print(out(), explanation.text(), explanation.toMap());
            return 0;
        }
        ToolName tool = Optional.of(policy.isEditFile(toolName) ? ToolName.WRITE_FILE : new ToolName(toolName))
                .filter(policy.tools()::containsKey)
                .orElseThrow(() -> new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "--tool takes one of " + policy.tools().keySet() + "."));
        Explanation.Answer answer;
        try {
            if (question.reach != null) {
                answer = method == null
                        ? explanation.mayReach(tool, question.reach)
                        : explanation.mayRequest(tool, method, question.reach);
            } else {
                boolean writing = question.write != null;
                answer = mayUse(
                        policy,
                        flags,
                        tool,
                        GuestPath.resolve(String.valueOf(writing ? question.write : question.read)),
                        writing);
            }
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, String.valueOf(e.getMessage()), e);
        }
        json.print(out(), answer.text(), answer.toMap());
        return answer.allowed() ? 0 : 1;
    }

    private static Explanation explanationHere(Policy policy) {
        return Explanation.of(policy).warningOf(SecretWarnings.unsetIn(System.getenv(), policy));
    }

    /** What a mount protects depends on the host's files as well as on the policy. */
    private static Explanation.Answer mayUse(
            Policy policy, CommonFlags flags, ToolName tool, GuestPath path, boolean writing) throws IOException {
        Explanation explanation = Explanation.of(policy);
        Explanation.Answer answer = writing ? explanation.mayWrite(tool, path) : explanation.mayRead(tool, path);
        Optional<Mount> mount = policy.tool(tool).mountAt(path);
        if (!answer.allowed() || mount.isEmpty()) {
            return answer;
        }
        return ServerFactory.locations(flags.stateDir())
                .hostMounts(policy, PolicySet.load(policy))
                .obstacle(mount.get(), path, writing)
                .map(reason ->
                        new Explanation.Answer(tool, answer.action(), answer.target(), new Decision(false, reason)))
                .orElse(answer);
    }

    @Command(name = "show", description = "Prints a shipped policy's file, as the start of your own.")
    void show(@Parameters(paramLabel = "NAME", description = "Such as coding-agent.") String name) {
        out().println(PolicyLoader.shippedText(name).stripTrailing());
    }

    @Command(name = "schema", description = "Prints the JSON Schema of policy files, for an editor.")
    void schema() {
        out().println(PolicyLoader.schema());
    }

    private PrintWriter out() {
        return spec.commandLine().getOut();
    }
}
