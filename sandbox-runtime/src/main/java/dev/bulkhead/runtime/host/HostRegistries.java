package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.w3c.dom.Element;

/** The registries that the host's own package managers are set to use. */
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

    /** The first proxy in Go's list. */
    public static Optional<URI> go() throws InterruptedException {
        return after("", List.of(goSetting("GOPROXY").split("[,|]", -1)));
    }

    /** Go's checksum database, which is set as a name, perhaps with a key and a URL after it. */
    public static Optional<URI> goChecksums() throws InterruptedException {
        String name = goSetting("GOSUMDB").replaceFirst("[+ ].*", "");
        return name.contains(".") ? webAddress("https://" + name) : Optional.empty();
    }

    private static String goSetting(String name) throws InterruptedException {
        String set = System.getenv().getOrDefault(name, "");
        return set.isEmpty() ? String.join("", ask("go", "env", name)) : set;
    }

    /** The mirror that the user's settings give for Maven's central repository. Maven itself takes seconds to start. */
    public static Optional<URI> maven() {
        return mavenMirror(Path.of(System.getProperty("user.home"), ".m2", "settings.xml"));
    }

    static Optional<URI> mavenMirror(Path settings) {
        try (InputStream input = Files.newInputStream(settings)) {
            List<Element> mirrors = XmlDocuments.read(input)
                    .map(root -> XmlDocuments.find(root, "mirrors", "mirror"))
                    .orElse(List.of());
            // As in Maven, a mirror of that repository alone wins over the patterns.
            return Stream.concat(
                            mirrors.stream()
                                    .filter(it ->
                                            XmlDocuments.text(it, "mirrorOf").equals("central")),
                            mirrors.stream().filter(it -> coversCentral(XmlDocuments.text(it, "mirrorOf"))))
                    .findFirst()
                    .flatMap(mirror -> webAddress(XmlDocuments.text(mirror, "url")));
        } catch (IOException none) {
            return Optional.empty();
        }
    }

    private static boolean coversCentral(String mirrorOf) {
        List<String> patterns = List.of(mirrorOf.split("\\s*,\\s*", -1));
        return !patterns.contains("!central")
                && Stream.of("central", "*", "external:*").anyMatch(patterns::contains);
    }

    /** The sparse index that replaces Cargo's default one. Only an unstable command shows Cargo's settings. */
    public static Optional<URI> cargo() throws InterruptedException {
        return cargoMirror(ask("env", "RUSTC_BOOTSTRAP=1", "cargo", "-Zunstable-options", "config", "get"));
    }

    static Optional<URI> cargoMirror(List<String> settings) {
        List<String> lines =
                settings.stream().map(line -> line.replace("\"", "")).toList();
        String replaced = "source.crates-io.replace-with = ";
        return lines.stream()
                .filter(line -> line.startsWith(replaced))
                .map(line -> line.substring(replaced.length()))
                .findFirst()
                .flatMap(name -> after("source." + name + ".registry = sparse+", lines)
                        .or(() -> after("registries." + name + ".index = sparse+", lines)));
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
