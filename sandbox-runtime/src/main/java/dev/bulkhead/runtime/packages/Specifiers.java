package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.runtime.fault.Fault;
import java.util.List;
import java.util.regex.Pattern;

/** The packages to install: names with optional versions, and never a flag, a URL or a path. */
public record Specifiers(PackageManager manager, List<String> packages) {
    private static final int MAX_COUNT = 100;
    private static final int MAX_LENGTH = 300;
    private static final Pattern PIP =
            Pattern.compile("[A-Za-z0-9][\\w.-]*(\\[[\\w., -]+])? *([<>=!~][<>=!~\\w.*+, ]*)?");
    private static final Pattern NPM = Pattern.compile("(@\\w[\\w.-]*/)?\\w[\\w.-]*(@[\\w<>=^~*][\\w.<>=^~*|+ -]*)?");
    private static final Pattern APT = Pattern.compile("[a-z0-9][a-z0-9.+-]*[a-z0-9+](=[\\w.+:~-]+)?");
    private static final Pattern ARCHIVE = Pattern.compile("(?i).*\\.(whl|zip|tgz|tar|tar\\.\\w+|deb)");

    public Specifiers {
        packages = packages.stream().map(String::strip).distinct().toList();
        if (packages.isEmpty() || packages.size() > MAX_COUNT) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT, "packages must name between 1 and " + MAX_COUNT + " packages.");
        }
        Pattern form =
                switch (manager) {
                    case PIP -> PIP;
                    case NPM -> NPM;
                    case APT -> APT;
                };
        String example =
                switch (manager) {
                    case PIP -> "pandas or \"pandas>=2,<3\"";
                    case NPM -> "typescript or typescript@5";
                    case APT -> "jq or jq=1.7.1-6";
                };
        for (String text : packages) {
            if (text.length() > MAX_LENGTH
                    || !form.matcher(text).matches()
                    || ARCHIVE.matcher(text).matches()) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "\"" + text.substring(0, Math.min(text.length(), MAX_LENGTH)) + "\" is not a " + manager.id()
                                + " package. Give one name to an item, with a version if you like, such as " + example
                                + ". Flags, URLs and paths are refused.");
            }
        }
    }
}
