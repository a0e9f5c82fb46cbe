package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Specifier;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.runtime.fault.Fault;
import java.util.List;

/** What an install asks for: packages, and any flags or URLs, which the policy has to list. */
public record Specifiers(PackageManager manager, List<String> packages) {
    private static final int MAX_COUNT = 100;

    public Specifiers {
        packages = packages.stream().map(String::strip).distinct().toList();
        if (packages.isEmpty() || packages.size() > MAX_COUNT) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT, "packages must name between 1 and " + MAX_COUNT + " packages.");
        }
        packages.forEach(text -> parse(manager, text));
    }

    private static Specifier parse(PackageManager manager, String text) {
        try {
            return Specifier.parse(manager.dialect(), text);
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "Nothing was installed: " + e.getMessage() + ".", e);
        }
    }

    List<Specifier> parsed() {
        return packages.stream().map(text -> parse(manager, text)).toList();
    }

    /** Refuses, before any VM starts, what the rules would refuse whatever the registry holds. */
    void check(PackageRules rules) {
        for (Specifier specifier : parsed()) {
            Decision decision = rules.decide(specifier);
            if (!decision.allowed()) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "Nothing was installed. Refused '" + specifier.text() + "': " + decision.reason() + ".");
            }
        }
        if (parsed().stream().allMatch(Specifier.Flag.class::isInstance)) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "packages holds only flags. Name a package too.");
        }
    }
}
