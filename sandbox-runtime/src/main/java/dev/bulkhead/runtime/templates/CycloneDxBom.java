package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Writes a template's packages so that scanners can match them: advisories go by release and source package. */
final class CycloneDxBom {
    private static final String OS_REFERENCE = "operating-system";
    private static final Pattern DEBIAN_VERSION = Pattern.compile("(?:([0-9]{1,9}):)?(.+?)(?:-([^-]+))?");

    private CycloneDxBom() {}

    static JsonNode of(TemplatePackages contents) {
        Template template = contents.template();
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
        ArrayNode ofDistribution = bom.arrayNode();
        for (TemplatePackages.Item item : contents.items()) {
            String purl = purl(item, contents.distribution());
            // The kernel is a library too: Grype takes the first operating system for the distribution, and Trivy
            // allows only one.
            ObjectNode component = components
                    .addObject()
                    .put("type", "library")
                    .put("bom-ref", purl)
                    .put("name", item.name())
                    .put("version", item.version())
                    .put("purl", purl);
            if (isOfDistribution(item)) {
                ofDistribution.add(purl);
                addSource(component.putArray("properties"), item);
            }
        }
        contents.distribution().ifPresent(distribution -> {
            ObjectNode os = components
                    .addObject()
                    .put("type", "operating-system")
                    .put("bom-ref", OS_REFERENCE)
                    .put("name", distribution.id());
            if (!distribution.version().isEmpty()) {
                os.put("version", distribution.version());
            }
            bom.putArray("dependencies").addObject().put("ref", OS_REFERENCE).set("dependsOn", ofDistribution);
        });
        return bom;
    }

    private static boolean isOfDistribution(TemplatePackages.Item item) {
        return item.type().startsWith("deb/") || item.type().startsWith("apk/");
    }

    private static String purl(TemplatePackages.Item item, Optional<TemplatePackages.Distribution> distribution) {
        List<String> qualifiers = new ArrayList<>();
        distribution
                .filter(any -> isOfDistribution(item))
                .ifPresent(
                        os -> qualifiers.add("distro=" + os.id() + (os.version().isEmpty() ? "" : "-" + os.version())));
        if (!item.sourceVersion().equals(item.version())) {
            qualifiers.add("upstream=" + encoded(item.source() + "@" + item.sourceVersion()));
        } else if (!item.source().equals(item.name())) {
            qualifiers.add("upstream=" + encoded(item.source()));
        }
        return "pkg:" + item.type() + "/" + encoded(item.name()).replace("%2F", "/") + "@" + encoded(item.version())
                + (qualifiers.isEmpty() ? "" : "?" + String.join("&", qualifiers));
    }

    /** Trivy does not read {@code upstream}. It has properties of its own, with a Debian version in three parts. */
    private static void addSource(ArrayNode properties, TemplatePackages.Item item) {
        Matcher parts = DEBIAN_VERSION.matcher(item.sourceVersion());
        addProperty(properties, "SrcName", item.source());
        if (item.type().startsWith("deb/") && parts.matches()) {
            addProperty(properties, "SrcEpoch", parts.group(1));
            addProperty(properties, "SrcVersion", parts.group(2));
            addProperty(properties, "SrcRelease", parts.group(3));
        } else {
            addProperty(properties, "SrcVersion", item.sourceVersion());
        }
    }

    private static void addProperty(ArrayNode properties, String name, @Nullable String value) {
        if (value != null) {
            properties.addObject().put("name", "aquasecurity:trivy:" + name).put("value", value);
        }
    }

    private static String encoded(String text) {
        return URLEncoder.encode(text, UTF_8).replace("%7E", "~").replace("%3A", ":");
    }
}
