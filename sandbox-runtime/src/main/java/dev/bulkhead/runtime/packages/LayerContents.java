package dev.bulkhead.runtime.packages;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.runtime.registry.FetchedFile;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a layer holds, as its contents.json has it.
 *
 * @param ingredients every file that the installer got from the registry, build tools included
 * @param withScripts the packages whose install scripts were skipped
 */
record LayerContents(
        List<InstallReport.Item> items,
        List<Release> ingredients,
        @JsonProperty("with_scripts") List<String> withScripts) {
    private static final int MAX_ITEMS = 5000;
    private static final int MAX_NAMED = 20;
    private static final Pattern LINE =
            Pattern.compile("([\\w@/.+:~-]{1,214}) ([\\w.+:~!-]{1,128})( skipped)?(?: (http://\\S+))?");

    /**
     * Packages' own scripts could have written the guest's list, so only what looks like a name and a version is
     * taken. Sources and hashes are the host's.
     *
     * @param links the URLs of the request, by the address that the guest was given for each
     */
    static LayerContents read(String list, Dialect dialect, List<FetchedFile> fetched, Map<String, String> links) {
        List<InstallReport.Item> items = new ArrayList<>();
        List<String> withScripts = new ArrayList<>();
        for (String text : list.lines().distinct().sorted().toList()) {
            Matcher line = LINE.matcher(text);
            if (line.matches() && items.size() < MAX_ITEMS) {
                String name = line.group(1);
                String version = line.group(2);
                String normal = dialect.normalise(name);
                String link = line.group(4) == null ? null : links.get(line.group(4));
                // A resolver may try one file of a version and then settle on another.
                Optional<FetchedFile> file = fetched.stream()
                        .filter(each -> link != null
                                ? each.source().equals(link)
                                : each.release().name().equals(normal)
                                        && dialect.sameVersion(each.release().version(), version))
                        .reduce((earlier, later) -> later);
                items.add(new InstallReport.Item(
                        name,
                        version,
                        file.map(FetchedFile::source).orElse(InstallReport.BUNDLED),
                        file.map(FetchedFile::hash).orElse("")));
                if (line.group(3) != null) {
                    withScripts.add(name);
                }
            }
        }
        return new LayerContents(
                List.copyOf(items), fetched.stream().map(FetchedFile::release).toList(), List.copyOf(withScripts));
    }

    /** Why the rules, as they are now, refuse this layer. The deny list also binds what came bundled or by URL. */
    Optional<String> refusal(PackageRules rules, Instant now) {
        return Stream.concat(
                        items.stream()
                                .flatMap(item -> rules.denial(item.name(), item.version()).stream()
                                        .map(denial -> sentence(
                                                item.name() + " " + item.version() + " (" + item.source() + ")",
                                                denial))),
                        ingredients.stream()
                                .flatMap(release -> Stream.of(decide(rules, release, now))
                                        .filter(decision -> !decision.allowed())
                                        .map(decision -> sentence(release.toString(), decision))))
                .findFirst();
    }

    /** A file by URL has no name, and of the registry's rules only the size cap applies to it. */
    private static Decision decide(PackageRules rules, Release release, Instant now) {
        return release.name().isEmpty()
                ? new Decision(release.size() <= rules.maxSize().bytes(), rules.key("max-size"))
                : rules.decide(release, now);
    }

    private static String sentence(String what, Decision decision) {
        return "Refused " + what + ": " + decision.reason() + ".";
    }

    List<String> notes(PackageRules rules) {
        if (withScripts.isEmpty()) {
            return List.of();
        }
        return List.of("The install scripts of "
                + String.join(", ", withScripts.stream().limit(MAX_NAMED).toList())
                + (withScripts.size() > MAX_NAMED ? " and others" : "") + " were skipped, since " + rules.scriptsKey()
                + " is false. A package that depends on its script may not work.");
    }
}
