package dev.bulkhead.policy.egress;

import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.policy.values.PathGlob;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A pattern for the path of an HTTP request, such as {@code /repos/acme/**}. */
public final class PathPattern {
    private final String text;
    private final PathGlob exact;
    private final PathGlob caseless;

    private PathPattern(String text) {
        this.text = text;
        List<String> names = RequestPath.names(RequestPath.decode(text), name -> name);
        this.exact = new PathGlob(names);
        this.caseless = new PathGlob(names.stream().map(FileNames::fold).toList());
    }

    public static PathPattern parse(String text) {
        if (text.contains("?") || RequestPath.parse(text).isEmpty()) {
            throw new IllegalArgumentException("'" + text + "' is not a path pattern. Start it with /, as in /v1/**,"
                    + " and leave out '..' and the query");
        }
        return new PathPattern(text);
    }

    public boolean surelyMatches(RequestPath path) {
        return path.readings().allMatch(exact::matches);
    }

    boolean mayMatch(RequestPath path) {
        return path.readings()
                .anyMatch(names ->
                        caseless.matches(names.stream().map(FileNames::fold).toList()));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PathPattern that && text.equals(that.text);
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
