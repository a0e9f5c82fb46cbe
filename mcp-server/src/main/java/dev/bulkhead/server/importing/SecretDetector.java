package dev.bulkhead.server.importing;

import java.util.Collection;
import java.util.regex.Pattern;

/** Tells which arguments may be secrets. A wrong yes costs the operator a variable, so doubt says yes. */
final class SecretDetector {
    private static final Pattern NAME = Pattern.compile(
            "(?i:key|token|secret|pass|pwd|auth|cred|bearer|header|cookie|dsn|login|\\bpat\\b)|^-[kptH]$");
    private static final Pattern PLAIN = Pattern.compile("[\\p{L}\\p{N}_./:,+*~ -]*");
    private static final Pattern RANDOM = Pattern.compile(
            "\\p{Alnum}{24}|(?=\\p{Alpha}*\\d)\\p{Alnum}{14}|\\p{XDigit}{8}-\\p{XDigit}{4}-|\\b(sk|pk|rk|gh[a-z]|glpat|xox[a-z]|hf)[-_]");
    private static final int LONGEST = 1000;
    private static final int SHORTEST_KNOWN = 4;

    private SecretDetector() {}

    /** {@code known} are the values of the server's variables. */
    static boolean of(String option, String value, Collection<String> known) {
        if (value.length() > LONGEST
                || !PLAIN.matcher(value).matches()
                || RANDOM.matcher(value).find()
                || known.stream().anyMatch(other -> other.length() >= SHORTEST_KNOWN && value.contains(other))) {
            return true;
        }
        if (NAME.matcher(option).find()) {
            return !value.equals("stdio");
        }
        // A short option may have its value joined to it.
        if (value.matches("-[kptH].+")) {
            return true;
        }
        boolean place = value.matches("(/|https?://).*");
        // As in user:password, "Bearer x", or a token whose parts are short.
        return !place && (value.matches(".*(:\\D| ).*") || (value.length() >= 20 && value.matches(".*\\d.*")));
    }
}
