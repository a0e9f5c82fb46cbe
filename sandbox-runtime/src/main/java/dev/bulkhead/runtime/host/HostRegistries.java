package dev.bulkhead.runtime.host;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Optional;

/** The registries that the host's own pip, npm and apt are set to use, as those programs report them. */
public final class HostRegistries {
    private HostRegistries() {}

    public static Optional<URI> pip() throws InterruptedException {
        String fromEnvironment = System.getenv("PIP_INDEX_URL");
        if (fromEnvironment != null) {
            return webAddress(fromEnvironment);
        }
        List<String> settings = ask("python3", "-m", "pip", "config", "list");
        return after("install.index-url=", settings).or(() -> after("global.index-url=", settings));
    }

    public static Optional<URI> npm() throws InterruptedException {
        return after("", ask("npm", "config", "get", "registry"));
    }

    /** The host's mirror of Debian or of Debian's security archive. Other distributions have neither. */
    public static Optional<URI> debian(boolean security) throws InterruptedException {
        return after(
                security ? "Debian-Security " : "Debian ",
                ask("apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)"));
    }

    private static List<String> ask(String... command) throws InterruptedException {
        Programs.Output output = Programs.run(List.of(command), false);
        return output.succeeded() ? output.text().lines().toList() : List.of();
    }

    private static Optional<URI> after(String prefix, List<String> lines) {
        return lines.stream()
                .filter(line -> line.startsWith(prefix))
                .flatMap(line -> webAddress(line.substring(prefix.length()).replace("'", "")).stream())
                .findFirst();
    }

    private static Optional<URI> webAddress(String text) {
        try {
            return text.matches("https?://.+") ? Optional.of(new URI(text)) : Optional.empty();
        } catch (URISyntaxException e) {
            return Optional.empty();
        }
    }
}
