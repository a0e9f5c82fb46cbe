package dev.bulkhead.runtime.registry;

import dev.bulkhead.runtime.host.XmlDocuments;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.Objects;

/** Where every Maven looks by default, for a Maven or a Gradle that is not the template's own. */
final class MavenSuperPom {
    static final URI REPOSITORY = repository();

    private MavenSuperPom() {}

    private static URI repository() {
        try (InputStream pom = MavenSuperPom.class.getResourceAsStream("/org/apache/maven/model/pom-4.0.0.xml")) {
            return URI.create(XmlDocuments.text(
                    XmlDocuments.read(Objects.requireNonNull(pom)).orElseThrow(), "repositories", "repository", "url"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
