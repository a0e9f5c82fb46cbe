package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The packages in a template, as its package databases list them, and its kernel. */
public record TemplatePackages(Template template, Optional<Distribution> distribution, List<Item> items) {
    private static final int MOST_ITEMS = 50_000;
    private static final String NAME_AND_VERSION = " ([\\w@/.+-]{1,214}) ([\\w.+:~!-]{1,128})";
    private static final Pattern LINE = Pattern.compile(
            "((?:deb|apk)/[a-z0-9._-]{1,40}|pypi|npm)" + NAME_AND_VERSION + "(?:" + NAME_AND_VERSION + ")?");
    private static final Pattern OS = Pattern.compile("(?m)^os ([a-z0-9._-]{1,40}) ?([\\w.-]{0,40})$");

    /** {@code ID} and {@code VERSION_ID} of os-release. A rolling release has an empty version. */
    public record Distribution(String id, String version) {}

    /**
     * One package.
     *
     * @param type starts a package URL, as in {@code deb/debian} or {@code pypi}
     * @param source the source package that a distribution built it from; otherwise its own name
     */
    public record Item(String type, String name, String version, String source, String sourceVersion) {}

    /** {@code survey} looks inside a Debian template that holds no list, or one that does not name the release. */
    public static TemplatePackages of(Template template, Threads.Step<String> survey)
            throws IOException, InterruptedException {
        Path listed = template.folder().resolve(Template.CONTENTS);
        String stored = Files.exists(listed) ? Files.readString(listed) : "";
        TemplatePackages found = parse(
                template,
                OS.matcher(stored).find() || template.additions().image().isPresent() ? stored : survey.run());
        List<Item> items = new ArrayList<>(found.items());
        for (String module : Template.MODULES) {
            if (Files.exists(template.module(module))) {
                Matcher release = Pattern.compile("vermagic=([\\w.+~-]+)")
                        .matcher(Files.readString(template.module(module), ISO_8859_1));
                if (release.find()) {
                    items.add(new Item("generic", "linux", release.group(1), "linux", release.group(1)));
                    break;
                }
            }
        }
        return new TemplatePackages(template, found.distribution(), List.copyOf(items));
    }

    /** A guest wrote the lines, so only what looks like a package is taken. */
    static TemplatePackages parse(Template template, String lines) {
        return new TemplatePackages(
                template,
                OS.matcher(lines).results().findFirst().map(os -> new Distribution(os.group(1), os.group(2))),
                lines.lines()
                        .map(LINE::matcher)
                        .filter(Matcher::matches)
                        .map(TemplatePackages::item)
                        .distinct()
                        .limit(MOST_ITEMS)
                        .sorted(Comparator.comparing(Item::type).thenComparing(Item::name))
                        .toList());
    }

    private static Item item(Matcher line) {
        String name = line.group(1).equals("pypi") ? Dialect.PIP.normalise(line.group(2)) : line.group(2);
        return new Item(
                line.group(1),
                name,
                line.group(3),
                Objects.requireNonNullElse(line.group(4), name),
                Objects.requireNonNullElse(line.group(5), line.group(3)));
    }

    /** A CycloneDX 1.5 bill of materials. The same template always gives the same one. */
    public JsonNode cycloneDx() {
        return CycloneDxBom.of(this);
    }
}
