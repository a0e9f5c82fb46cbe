package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.io.input.BOMInputStream;
import org.eclipse.jgit.ignore.FastIgnoreRule;
import org.eclipse.jgit.ignore.IgnoreNode;
import org.jspecify.annotations.Nullable;

/** The .gitignore files that bear on one folder, as the sandbox has them. */
final class IgnoreRules {
    private static final int MAX_BYTES = 256 << 10;

    /** A guest may write the rules, and each further wildcard multiplies the time that a match can take. */
    private static final int MAX_WILDCARDS = 2;

    /** For a project that has no rules of its own. Its own come later, and so win. */
    private static final String USUAL = "__pycache__/\n.pytest_cache/\nnode_modules/\n";

    private final @Nullable IgnoreRules outer;
    private final int depth;
    private final IgnoreNode rules;

    private IgnoreRules(@Nullable IgnoreRules outer, int depth, String text) {
        this.outer = outer;
        this.depth = depth;
        rules = new IgnoreNode(text.lines()
                .filter(IgnoreRules::isCheap)
                .map(FastIgnoreRule::new)
                .filter(rule -> !rule.isEmpty())
                .toList());
    }

    private static boolean isCheap(String rule) {
        return Stream.of(rule.split("/", -1)).allMatch(name -> name.split("\\*+", -1).length <= MAX_WILDCARDS + 1)
                && rule.split("\\*\\*", -1).length <= MAX_WILDCARDS + 1;
    }

    /** Those that come before the top folder's .gitignore. */
    static IgnoreRules outermost(Descriptor project) throws IOException {
        return new IgnoreRules(null, 0, USUAL + read(project, FileName.split(".git/info/exclude".getBytes(UTF_8))));
    }

    /** These, and those of a folder as its two layers show it. */
    IgnoreRules within(List<FileName> route, @Nullable Descriptor upper, @Nullable Descriptor host) throws IOException {
        FileName name = FileName.of(".gitignore");
        Descriptor holder = upper != null && upper.find(name).isPresent() ? upper : host;
        String text = holder == null ? "" : read(holder, List.of(name));
        return text.isEmpty() ? this : new IgnoreRules(this, route.size(), text);
    }

    private static String read(Descriptor folder, List<FileName> route) throws IOException {
        try (Descriptor file = folder.below(route)) {
            if (!file.stat().isFile()) {
                return "";
            }
            try (InputStream content =
                    BOMInputStream.builder().setPath(file.path()).get()) {
                return new String(content.readNBytes(MAX_BYTES), UTF_8);
            }
        } catch (Errno | AccessDeniedException noRules) {
            return "";
        }
    }

    boolean ignores(List<FileName> route, boolean folder) {
        Boolean verdict = rules.checkIgnored(Change.text(route.subList(depth, route.size())), folder);
        return verdict != null ? verdict : outer != null && outer.ignores(route, folder);
    }
}
