package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The packages in a template, as its package databases list them, and its kernel. */
public record Contents(Template template, List<Item> items) {
    private static final int MOST_ITEMS = 50_000;
    private static final Pattern LINE =
            Pattern.compile("((?:deb|apk)/[a-z0-9._-]{1,40}|pypi|npm) ([\\w@/.+-]{1,214}) ([\\w.+:~!-]{1,128})");

    /** {@code type} starts a package URL, as in {@code deb/debian} or {@code pypi}. */
    public record Item(String type, String name, String version) {
        public String purl() {
            return "pkg:" + type + "/" + encoded(name).replace("%2F", "/") + "@" + encoded(version);
        }

        private static String encoded(String text) {
            return URLEncoder.encode(text, UTF_8).replace("%7E", "~").replace("%3A", ":");
        }
    }

    /** {@code survey} looks inside a template that no VM built, and which therefore holds no list. */
    public static Contents of(Template template, Threads.Step<String> survey) throws IOException, InterruptedException {
        Path listed = template.folder().resolve(Template.CONTENTS);
        List<Item> items = new ArrayList<>(parse(Files.exists(listed) ? Files.readString(listed) : survey.run()));
        for (String module : Template.MODULES) {
            if (Files.exists(template.module(module))) {
                Matcher release = Pattern.compile("vermagic=([\\w.+~-]+)")
                        .matcher(Files.readString(template.module(module), ISO_8859_1));
                if (release.find()) {
                    items.add(new Item("generic", "linux", release.group(1)));
                    break;
                }
            }
        }
        return new Contents(template, List.copyOf(items));
    }

    /** A guest wrote the lines, so only what looks like a package is taken. */
    static List<Item> parse(String lines) {
        return lines.lines()
                .map(LINE::matcher)
                .filter(Matcher::matches)
                .map(line -> new Item(
                        line.group(1),
                        line.group(1).equals("pypi")
                                ? line.group(2).toLowerCase(Locale.ROOT).replaceAll("[-_.]+", "-")
                                : line.group(2),
                        line.group(3)))
                .distinct()
                .limit(MOST_ITEMS)
                .sorted(Comparator.comparing(Item::type).thenComparing(Item::name))
                .toList();
    }

    /** A CycloneDX 1.5 bill of materials. The same template always gives the same one. */
    public JsonNode cycloneDx() {
        ObjectNode bom = JsonNodeFactory.instance
                .objectNode()
                .put("bomFormat", "CycloneDX")
                .put("specVersion", "1.5")
                .put("version", 1);
        ObjectNode subject = bom.putObject("metadata")
                .put("timestamp", template.built().toString())
                .putObject("component")
                .put("type", "container")
                .put("name", template.name())
                .put("version", template.id());
        template.additions().image().ifPresent(image -> subject.put("description", "Built on " + image));
        ArrayNode components = bom.putArray("components");
        for (Item item : items) {
            components
                    .addObject()
                    .put("type", item.type().equals("generic") ? "operating-system" : "library")
                    .put("bom-ref", item.purl())
                    .put("name", item.name())
                    .put("version", item.version())
                    .put("purl", item.purl());
        }
        return bom;
    }
}
