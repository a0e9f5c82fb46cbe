package dev.bulkhead.server.docs;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the manual links to, cites and quotes is really there. */
class ManualTest {
    private static final List<Page> PAGES = Page.all();
    private static final List<Path> JAVA_FILES = Stream.of("tool-policies", "sandbox-runtime", "mcp-server")
            .flatMap(module -> Stream.of(module + "/src/main/java", module + "/src/test/java"))
            .flatMap(folder -> Rig.files(Page.CHECKOUT.resolve(folder), Integer.MAX_VALUE).stream())
            .filter(file -> file.toString().endsWith(".java"))
            .toList();
    private static final Map<String, Path> CLASSES = JAVA_FILES.stream()
            .collect(toMap(
                    file -> file.getFileName().toString().replace(".java", ""), file -> file, (first, next) -> first));

    /** Each match, with its page, that fails the check. There must be matches. */
    private static List<String> failing(List<Page> pages, String regex, BiPredicate<Page, String> check) {
        assertThat(pages).anyMatch(page -> !page.find(regex).isEmpty());
        return pages.stream()
                .flatMap(page -> page.find(regex).stream()
                        .filter(match -> !check.test(page, match))
                        .map(match -> page + ": " + match))
                .toList();
    }

    @Test
    void everyLinkLeadsToAFileAndAHeading() {
        assertThat(failing(PAGES, "]\\((?!https?:)([^)]+)\\)", ManualTest::leadsSomewhere))
                .isEmpty();
    }

    private static boolean leadsSomewhere(Page from, String link) {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty()
                ? from.file()
                : from.file().resolveSibling(parts[0]).normalize();
        return parts.length == 1
                ? Files.exists(target)
                : PAGES.stream()
                        .anyMatch(page ->
                                page.file().equals(target) && page.anchors().contains(parts[1]));
    }

    @Test
    void theReadmeListsEveryPage() {
        Page readme = Page.read("README.md");
        assertThat(readme.find("(?m)^\\| \\[[^]]+]\\(([^)]+)\\)"))
                .containsExactlyInAnyOrderElementsOf(PAGES.stream()
                        .filter(page -> !page.equals(readme))
                        .map(Page::toString)
                        .toList());
    }

    @Test
    void everyCitedTestExists() {
        assertThat(failing(PAGES, "`([A-Z]\\w+(?:Test|IT|Contract)(?:\\.\\w+)?)`", (page, name) -> isDeclared(name)))
                .isEmpty();
        Path interop = Page.CHECKOUT.resolve("mcp-server/src/test/interop");
        assertThat(failing(PAGES, "`(\\w+\\.test\\.js)`", (page, name) -> Files.exists(interop.resolve(name))))
                .isEmpty();
    }

    @Test
    void everyClassThatContributorsAreSentToExists() {
        assertThat(failing(
                        List.of(Page.read("CONTRIBUTING.md")),
                        "`([A-Z][a-z]\\w+(?:\\.\\w+)?)`",
                        (page, name) -> isDeclared(name)))
                .isEmpty();
    }

    /** Takes {@code Class} or {@code Class.member}. */
    private static boolean isDeclared(String name) {
        String[] parts = name.split("\\.", 2);
        Path file = CLASSES.get(parts[0]);
        return file != null && (parts.length == 1 || Page.contentOf(file).matches("(?s).* " + parts[1] + "\\b.*"));
    }

    @Test
    void everyMessageUnderTroubleshootingIsInTheSourceOrTheLauncher() {
        String source = Stream.concat(
                        JAVA_FILES.stream()
                                .filter(file -> Page.CHECKOUT
                                        .relativize(file)
                                        .getName(2)
                                        .endsWith("main")),
                        Rig.files(Page.CHECKOUT.resolve("launcher"), 1).stream()
                                .filter(file -> file.toString().endsWith(".sh") && !file.endsWith("test.sh")))
                .map(Page::contentOf)
                .collect(joining("\n"))
                // A long message is written as a sum of strings.
                .replaceAll("\"\\s*\\+\\s*\"", "");
        assertThat(failing(
                        List.of(Page.read("docs/troubleshooting.md")),
                        "(?m)^\\| `([^`]+)` \\|",
                        (page, message) -> Stream.of(message.split(Page.ELLIPSIS))
                                .map(String::strip)
                                .allMatch(source::contains)))
                .isEmpty();
    }
}
