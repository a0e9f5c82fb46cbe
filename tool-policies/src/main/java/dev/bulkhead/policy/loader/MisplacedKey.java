package dev.bulkhead.policy.loader;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.yaml.DocumentException.UnknownKey;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Says where a key belongs that stands in the wrong map. The schema knows every place, and is read only for this. */
final class MisplacedKey {
    private static final int MOST_PLACES = 3;
    private static final String ANY_NAME = "NAME";

    private final JsonNode schema;
    private final List<List<String>> places = new ArrayList<>();

    private MisplacedKey(JsonNode schema) {
        this.schema = schema;
        collect(schema, List.of());
    }

    static Optional<String> problem(UnknownKey unknown) {
        try {
            return new MisplacedKey(new ObjectMapper().readTree(PolicyLoader.schema()))
                    .advice(unknown.map(), unknown.key())
                    .map(unknown.problemWith());
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void collect(JsonNode part, List<String> place) {
        if (part.has("$ref")) {
            collect(schema.at(part.path("$ref").asText().substring(1)), place);
        }
        part.path("anyOf").forEach(choice -> collect(choice, place));
        part.path("allOf").forEach(each -> collect(each, place));
        for (Map.Entry<String, JsonNode> key : part.path("properties").properties()) {
            places.add(below(place, key.getKey()));
            collect(key.getValue(), below(place, key.getKey()));
        }
        if (part.path("additionalProperties").isObject()) {
            collect(part.path("additionalProperties"), below(place, ANY_NAME));
        }
        if (part.has("items")) {
            collect(part.path("items"), below(place.subList(0, place.size() - 1), last(place) + "[]"));
        }
    }

    private Optional<String> advice(List<String> map, String key) {
        List<String> parts = List.of(key.split("\\.", -1));
        if (parts.size() > 1 && places.stream().anyMatch(place -> isSame(last(place), last(parts)))) {
            return Optional.of("A key has no dots: write " + String.join(": {", parts) + ": ..."
                    + "}".repeat(parts.size() - 1) + ".");
        }
        List<List<String>> found =
                places.stream().filter(place -> isSame(last(place), key)).toList();
        int nearest = found.stream().mapToInt(place -> shared(place, map)).max().orElse(0);
        if (nearest == map.size()
                && found.stream().anyMatch(place -> place.size() == map.size() + 1 && shared(place, map) == nearest)) {
            // It is in the right map, and only spelled another way.
            return Optional.empty();
        }
        List<String> best = found.stream()
                .filter(place -> shared(place, map) == nearest)
                .sorted(Comparator.comparing(place -> place.contains(ANY_NAME)))
                .limit(MOST_PLACES)
                .map(place -> shown(place, map, nearest))
                .toList();
        return best.isEmpty() ? Optional.empty() : Optional.of("It belongs at " + String.join(", or ", best) + ".");
    }

    /** How many of the first keys of a place's map are those of the given map. */
    private static int shared(List<String> place, List<String> map) {
        int count = 0;
        while (count < Math.min(place.size() - 1, map.size())
                && (place.get(count).equals(ANY_NAME) || place.get(count).equals(map.get(count)))) {
            count++;
        }
        return count;
    }

    /** With the author's own names, as far as the place is theirs. */
    private static String shown(List<String> place, List<String> map, int shared) {
        List<String> keys = new ArrayList<>(map.subList(0, shared));
        keys.addAll(place.subList(shared, place.size()));
        return keys.size() == 1 ? "the top level" : String.join(".", keys);
    }

    private static boolean isSame(String known, String typed) {
        return known.replace('_', '-').equalsIgnoreCase(typed.replace('_', '-'));
    }

    private static List<String> below(List<String> place, String key) {
        return Stream.concat(place.stream(), Stream.of(key)).toList();
    }

    private static String last(List<String> place) {
        return place.get(place.size() - 1);
    }
}
