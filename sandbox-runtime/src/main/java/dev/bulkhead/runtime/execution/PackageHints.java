package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.session.ToolSession;
import java.util.List;
import java.util.regex.Pattern;

/** What to say of packages when code that seems to install or build has failed. */
record PackageHints(boolean installs, boolean builds) {
    static final PackageHints NONE = new PackageHints(false, false);

    private static final Pattern INSTALLS =
            Pattern.compile("\\b(pip3?|uv|npm|npx|apt|apt-get)\\b.{0,40}\\b(install|add|ci|i|update)\\b");
    private static final Pattern BUILDS = Pattern.compile("\\b(mvnw?|gradlew?|go|cargo)\\s");

    static PackageHints of(String source) {
        return new PackageHints(
                INSTALLS.matcher(source).find(), BUILDS.matcher(source).find());
    }

    List<String> afterFailure(ToolSession session) {
        if (session.packageCache().isPresent()) {
            return installs || builds ? session.packageCache().get().drainWithheld() : List.of();
        }
        return installs
                ? List.of("To install packages, use the install_package tool"
                        + (session.tool().egress().allow().isEmpty() ? ": this VM has no network." : "."))
                : List.of();
    }
}
