package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.Secret;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What one session has seen of one manager: what went wrong, what was held back or served, and what needs what. */
final class CacheActivity {
    private static final int MOST_SENTENCES = 20;
    private static final int MOST_PACKAGES = 20_000;
    private static final int MOST_DEPENDENTS = 3;
    private static final int LAST_WITHHELD = 5;

    private final Map<String, String> subjectsOfProblems = new LinkedHashMap<>();
    private final Map<String, String> withheld = new LinkedHashMap<>();
    private final Map<String, Set<String>> dependents = new LinkedHashMap<>();
    private final Map<String, Set<String>> possibleDependents = new LinkedHashMap<>();
    private final Set<FetchedFile> fetched = new LinkedHashSet<>();

    /** The paths that Go has tried as modules since the last drain, and whether each was one. */
    private final Map<String, Boolean> guesses = new LinkedHashMap<>();

    private Optional<PackageAudit> record = Optional.empty();

    synchronized void recordTo(PackageAudit to) {
        record = Optional.of(to);
    }

    /** {@code subject} is the package that it concerns, or empty. */
    synchronized void problem(String subject, String sentence) {
        record.ifPresent(to -> to.problem(subject, sentence));
        // The latest are kept, since what stopped a client comes last.
        subjectsOfProblems.remove(sentence);
        subjectsOfProblems.put(sentence, subject);
        if (subjectsOfProblems.size() > MOST_SENTENCES) {
            subjectsOfProblems.remove(subjectsOfProblems.keySet().iterator().next());
        }
    }

    synchronized void guessed(String path, boolean found) {
        if (guesses.size() < MOST_PACKAGES) {
            guesses.merge(path, found, Boolean::logicalOr);
        }
    }

    /** Go tries every start of a package's path at once. Only the whole path is worth telling of, if none was found. */
    private boolean isIdleGuess(String path) {
        return !guesses.getOrDefault(path, true)
                && guesses.entrySet().stream()
                        .anyMatch(other -> other.getKey().startsWith(path + "/")
                                || (other.getValue() && path.startsWith(other.getKey() + "/")));
    }

    synchronized void withheld(String name, String sentence) {
        if (withheld.size() < MOST_PACKAGES) {
            withheld.put(name, sentence);
        }
    }

    /** A need is not {@code certain} if it belongs to an extra, or to a version that the client may not choose. */
    synchronized void needs(String dependent, String name, boolean certain) {
        Map<String, Set<String>> known = certain ? dependents : possibleDependents;
        if (name.length() < 256 && (known.size() < MOST_PACKAGES || known.containsKey(name))) {
            Set<String> names = known.computeIfAbsent(name, key -> new LinkedHashSet<>());
            if (names.size() < MOST_DEPENDENTS) {
                names.add(dependent);
            }
        }
    }

    /** A file that is left out of the record could escape the rules when its layer is used again. */
    synchronized void fetched(FetchedFile file, Optional<Secret> signedInWith) throws CacheProblem {
        if (fetched.size() == MOST_PACKAGES && !fetched.contains(file)) {
            throw CacheProblem.refused("This VM has fetched " + MOST_PACKAGES + " packages, which is the limit.");
        }
        fetched.add(file);
        record.ifPresent(to -> to.fetched(file, signedInWith));
    }

    synchronized List<FetchedFile> fetched() {
        return List.copyOf(fetched);
    }

    /** Dependents are added only now, since apt may ask for a dependency before the package that needs it. */
    synchronized List<String> drainProblems() {
        List<String> sentences = subjectsOfProblems.entrySet().stream()
                .filter(problem -> !isIdleGuess(problem.getValue()))
                .map(problem -> problem.getKey() + neededBy(problem.getValue()))
                .toList();
        subjectsOfProblems.clear();
        guesses.clear();
        return sentences;
    }

    synchronized List<String> withheldAmong(String text) {
        Set<String> words = List.of(text.split("[^A-Za-z0-9@/._~-]+|(?<=\\w)@", -1)).stream()
                .map(CacheActivity::loosely)
                .collect(Collectors.toSet());
        return withheld.entrySet().stream()
                .filter(entry -> words.contains(loosely(entry.getKey())))
                .limit(MOST_SENTENCES)
                .map(entry -> entry.getValue() + neededBy(entry.getKey()))
                .toList();
    }

    synchronized List<String> drainWithheld() {
        List<String> sentences = withheld.entrySet().stream()
                .skip(Math.max(0, withheld.size() - LAST_WITHHELD))
                .map(entry -> entry.getValue() + neededBy(entry.getKey()))
                .toList();
        withheld.clear();
        return sentences;
    }

    private static String loosely(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[-_.~]+", "-").replaceAll("-$", "");
    }

    private String neededBy(String name) {
        Set<String> names = dependents.getOrDefault(name, possibleDependents.getOrDefault(name, Set.of()));
        return names.isEmpty() ? "" : " It is a dependency of " + String.join(" and ", names) + ".";
    }
}
