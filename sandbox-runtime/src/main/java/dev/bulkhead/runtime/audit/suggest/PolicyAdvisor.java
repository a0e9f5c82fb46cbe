package dev.bulkhead.runtime.audit.suggest;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Printable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Judges each denial against today's policy. It resolves no name and changes nothing. */
public final class PolicyAdvisor {
    private final TargetPolicy subject;
    private final Policy policy;
    private final Map<ToolName, EgressAdvice> egress = new HashMap<>();
    private final Map<ToolName, FileAdvice> files = new HashMap<>();
    private final Map<String, PackageAdvice> packages = new LinkedHashMap<>();

    private PolicyAdvisor(TargetPolicy subject) {
        this.subject = subject;
        policy = subject.policy();
        policy.tools().forEach((name, tool) -> {
            egress.put(name, new EgressAdvice(tool, policy.network()));
            files.put(name, new FileAdvice(policy, tool, subject.host(), subject.flagMounts()));
        });
        for (PackageManager manager : PackageManager.values()) {
            packages.put(manager.id(), new PackageAdvice(policy.packages(manager)));
        }
    }

    public static Suggestion suggest(AuditReader log, AuditFilter filter, TargetPolicy subject) throws IOException {
        return new PolicyAdvisor(subject).advise(DenialCounts.read(log, filter, subject));
    }

    private Suggestion advise(DenialCounts denials) throws IOException {
        List<Map.Entry<Denial, Occurrences>> counted =
                new ArrayList<>(denials.counted().entrySet());
        counted.sort(Comparator.comparingInt(
                entry -> Denial.TYPES.indexOf(entry.getKey().type())));
        Map<Suggestion.Refusal, Occurrences> withheld = new LinkedHashMap<>();
        long allowedByNow = 0;
        for (Map.Entry<Denial, Occurrences> entry : counted) {
            DenialOutcome ruling = judge(entry.getKey(), entry.getValue());
            if (ruling instanceof DenialOutcome.Withheld refusal) {
                withheld.merge(
                        new Suggestion.Refusal(entry.getKey().describe(), Printable.text(refusal.reason())),
                        entry.getValue(),
                        Occurrences::and);
            } else if (ruling instanceof DenialOutcome.Settled) {
                allowedByNow += entry.getValue().count();
            }
        }
        List<String> notes = new ArrayList<>(denials.notes());
        DenialCounts.note(notes, allowedByNow, "Left out, since the policy allows them by now");
        return new Suggestion(subject.policy().source(), changes(), withheld, notes);
    }

    private DenialOutcome judge(Denial denial, Occurrences seen) throws IOException {
        if (denial.clipped()) {
            return new DenialOutcome.Withheld("it is too long to be judged");
        }
        try {
            if (denial.type().equals(EventType.PACKAGE.id())) {
                PackageAdvice advice = packages.get(denial.fact("manager"));
                return advice == null ? denial.asRecorded() : advice.judge(denial, seen);
            }
            ToolName name = new ToolName(denial.tool());
            if (!policy.tools().containsKey(name) || !policy.tool(name).enabled()) {
                return new DenialOutcome.Withheld("this policy has no such tool, or has it switched off");
            }
            return denial.type().equals(EventType.FILE.id())
                    ? requireNonNull(files.get(name)).judge(denial, seen)
                    : requireNonNull(egress.get(name)).judge(denial, seen);
        } catch (IllegalArgumentException e) {
            return new DenialOutcome.Withheld("it is not a valid name or path");
        }
    }

    /** Those with the same first keys are together, as one YAML document needs them. */
    private List<KeyChange> changes() {
        List<KeyChange> changes = new ArrayList<>();
        List<ToolPolicy> tools = new ArrayList<>(policy.tools().values());
        tools.sort(Comparator.comparing(ToolPolicy::kind).thenComparing(ToolPolicy::name));
        for (ToolPolicy tool : tools) {
            changes.addAll(requireNonNull(files.get(tool.name())).changes());
            requireNonNull(egress.get(tool.name())).change().ifPresent(changes::add);
        }
        packages.values().forEach(advice -> advice.change().ifPresent(changes::add));
        return changes;
    }
}
