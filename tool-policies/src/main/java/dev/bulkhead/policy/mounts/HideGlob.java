package dev.bulkhead.policy.mounts;

import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.policy.values.NameGlob;
import dev.bulkhead.policy.values.PathGlob;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One {@code hide} pattern, read as a line of a .gitignore file is, but without regard to case. */
public final class HideGlob {
    private final String text;
    private final PathGlob glob;

    /** Set for the usual pattern, one name at any depth, which is quicker to match by itself. */
    private final @Nullable NameGlob anywhere;

    private HideGlob(String text, List<String> names) {
        this.text = text;
        this.glob = new PathGlob(names);
        this.anywhere = names.size() == 2 && names.get(0).equals("**") ? new NameGlob(names.get(1)) : null;
    }

    public static HideGlob parse(String text) {
        if (text.startsWith("!")) {
            throw new IllegalArgumentException(
                    "'" + text + "': a hide pattern cannot be negated. List only what is hidden");
        }
        List<String> names = new ArrayList<>();
        for (String name : text.split("/", -1)) {
            if (!name.isEmpty() && !name.equals(".")) {
                names.add(FileNames.foldCase(name));
            }
        }
        if (names.isEmpty() || names.contains("..") || text.startsWith("~/")) {
            throw new IllegalArgumentException("'" + text
                    + "' names nothing inside a mount. Write a name such as .env, or a path from the mount's top");
        }
        if (names.size() == 1 && !text.startsWith("/") && !text.startsWith("./")) {
            names.add(0, "**");
        }
        // As in git, "logs/**" hides what is in logs and not the folder.
        if (names.get(names.size() - 1).equals("**")) {
            names.set(names.size() - 1, "*");
        }
        return new HideGlob(text, names);
    }

    boolean hides(List<String> foldedNames) {
        if (anywhere == null) {
            return glob.matchesPathOrAncestor(foldedNames);
        }
        for (String name : foldedNames) {
            if (anywhere.matches(name)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof HideGlob that && text.equals(that.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
