package dev.bulkhead.policy.packages;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.EnumSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One item of an install request, told apart as the manager would tell it. */
public sealed interface Specifier {
    int LONGEST = 512;

    /** As it was given, less the white space around it. */
    String text();

    /** A package of the registry. {@code name} is normalised, and for an npm alias it is the real package's. */
    record Named(String text, String name) implements Specifier {}

    record Flag(String text) implements Specifier {}

    /** An http or https address of one file, in a form that every server reads the same way. */
    record Link(String text, URI address) implements Specifier {}

    /** A file, a folder or a repository. */
    record Place(String text) implements Specifier {}

    /** Throws IllegalArgumentException for text that is none of these. */
    static Specifier parse(Dialect dialect, String given) {
        String text = given.strip();
        if (text.isEmpty() || text.length() > LONGEST || !text.matches("[ -~]+")) {
            throw new IllegalArgumentException("a package must be 1 to " + LONGEST + " printable ASCII characters");
        }
        if (text.startsWith("-")) {
            return new Flag(text);
        }
        if (text.matches("https?://[A-Za-z0-9.:-]+(/[A-Za-z0-9_@+~-][A-Za-z0-9._@+~-]*)+")) {
            try {
                return new Link(text, new URI(text));
            } catch (URISyntaxException e) {
                return new Place(text);
            }
        }
        Matcher named = form(dialect).matcher(text);
        if (named.matches()
                && EnumSet.of(Dialect.MAVEN, Dialect.GO, Dialect.CARGO).contains(dialect)) {
            return new Named(text, dialect.normalise(text));
        }
        // pip, npm and apt each take a bare name with such an ending for a file.
        if (text.matches("(?i).*\\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\\.\\w+|deb|ddeb|dsc|changes)(\\[.*)?")) {
            return new Place(text);
        }
        if (named.matches()) {
            return new Named(text, dialect.normalise(named.group(1)));
        }
        if (text.matches("[.~].*|.*[/\\\\].*|.*\\b(file|git|github|gitlab|bitbucket|gist|link):.*")) {
            return new Place(text);
        }
        throw new IllegalArgumentException("'" + text + "' is not a package. Write one name in each item, as in \""
                + (dialect == Dialect.APT ? "jq" : dialect.example) + "\"");
    }

    private static Pattern form(Dialect dialect) {
        String npmName = "(?:@[\\w~-][\\w.~-]*/)?\\w[\\w.~-]*";
        String comparison = "(?:===|[=!~<>]=|[<>]) *[\\w.*+!-]+ *";
        return Pattern.compile(
                switch (dialect) {
                    case PIP ->
                        "([A-Za-z0-9](?:[\\w.-]*[A-Za-z0-9])?) *(?:\\[[\\w., -]*\\])? *(?:" + comparison + "(?:, *"
                                + comparison
                                + ")*)?(?:; *\\(* *(?:python|sys|os|platform|implementation)_[\\w .'\"<>=!~()-]+)?";
                    case NPM -> "(?:" + npmName + "@npm:)?(" + npmName + ")(?:@[\\w^~<>=*][\\w.^~<>=*|+ -]*)?";
                    case MAVEN -> "[\\w.-]+:[\\w.-]+";
                    case GO -> "[a-z0-9][\\w.~/-]*";
                    case CARGO -> "[\\w-]+";
                    // apt takes a final minus as "remove".
                    case APT -> "([a-z0-9][a-z0-9.+-]*[a-z0-9+])(?:=[0-9](?:[A-Za-z0-9.+~:*-]*[A-Za-z0-9*~])?)?";
                });
    }
}
