package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.policy.packages.PackagePattern;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Specifier;
import dev.bulkhead.policy.values.Decision;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Gathers names for one manager's allow list. It never loosens the rules on versions, age, scripts, flags or URLs. */
final class PackageAdvice {
    private final PackageRules today;
    private final Map<String, Occurrences> added = new TreeMap<>();

    PackageAdvice(PackageRules today) {
        this.today = today;
    }

    DenialOutcome judge(Denial denial, Occurrences seen) {
        if (denial.fact("name").isEmpty()) {
            return denial.asRecorded();
        }
        Specifier asked = Specifier.parse(today.manager().dialect(), denial.fact("name"));
        Decision decision = today.decide(asked);
        if (decision.allowed()) {
            return bindsVersions(denial.fact("rule")) ? denial.asRecorded() : DenialOutcome.ALLOWED_BY_NOW;
        }
        if (!(asked instanceof Specifier.Named named)) {
            return new DenialOutcome.Withheld(decision.reason());
        }
        Decision ifListed = onlyAllowing(named.name()).decide(asked);
        if (!ifListed.allowed()) {
            return new DenialOutcome.Withheld(ifListed.reason());
        }
        added.merge(named.name(), seen, Occurrences::and);
        return DenialOutcome.SUGGESTED;
    }

    /** The record has neither a release's version nor its date, so a rule on those that still stands is taken at its word. */
    private boolean bindsVersions(String rule) {
        return (rule.contains(today.key("min-age")) && today.minAge().isPresent())
                || (rule.contains(today.scriptsKey()) && !today.scripts())
                || rule.contains(today.key("max-size") + ", which is " + today.maxSize())
                || (rule.contains("cache-only") && today.mode() == PackageRules.Mode.CACHE_ONLY)
                || Stream.concat(today.deny().stream(), today.allow().orElse(List.of()).stream())
                        .anyMatch(pattern -> rule.contains("'" + pattern + "'"))
                || !rule.contains("packages");
    }

    private PackageRules onlyAllowing(String name) {
        return new PackageRules(
                today.manager(),
                today.mode(),
                today.registry(),
                today.securityRegistry(),
                today.credentials(),
                today.aliases(),
                today.extraRegistries(),
                Optional.of(List.of(PackagePattern.parse(today.manager().dialect(), name))),
                today.deny(),
                today.minAge(),
                today.maxSize(),
                today.scripts(),
                today.flags(),
                today.urls());
    }

    Optional<KeyChange> change() {
        if (added.isEmpty()) {
            return Optional.empty();
        }
        List<KeyChange.Entry> entries = new ArrayList<>();
        today.allow().orElse(List.of()).forEach(pattern -> entries.add(KeyChange.Entry.kept(pattern.toString())));
        added.forEach((name, seen) -> entries.add(
                new KeyChange.Entry(name, Optional.of(seen), "any version; its dependencies need entries too")));
        return Optional.of(new KeyChange(List.of("packages", today.manager().id(), "allow"), true, entries));
    }
}
