package dev.bulkhead.runtime.host;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonInclude.Include;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jdk8.Jdk8Module;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Binds JSON to records, which then never hold null. Unknown fields are ignored. A field that is absent or null is
 * empty, zero or false; if its type has no such value, as an Instant or a record has not, binding fails unless it is
 * Optional. So it does for a null in a list or a map. An Instant is ISO 8601 text, and an empty Optional is left out.
 *
 * <p>The first binding loads many classes, so what is read before the first tool list is read as a tree.
 */
public final class JsonRecords {
    public static final ObjectMapper MAPPER = mapper();

    private JsonRecords() {}

    private static ObjectMapper mapper() {
        JsonMapper.Builder mapper = JsonMapper.builder()
                .addModules(new Jdk8Module(), new JavaTimeModule())
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .enable(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
                .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
                // A record's method such as isEmpty() is not one of its fields.
                .visibility(PropertyAccessor.IS_GETTER, Visibility.NONE)
                .defaultPropertyInclusion(JsonInclude.Value.construct(Include.NON_ABSENT, Include.ALWAYS))
                .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL));
        for (Class<?> type : List.of(String.class, byte[].class, List.class, Set.class, Map.class)) {
            mapper.withConfigOverride(
                    type, override -> override.setSetterInfo(JsonSetter.Value.forValueNulls(Nulls.AS_EMPTY)));
        }
        return mapper.build();
    }

    /** Also throws if the record's constructor refuses the values. */
    public static <T> T bind(JsonNode json, Class<T> type) throws JsonProcessingException {
        T bound = MAPPER.treeToValue(json, type);
        if (bound == null) {
            throw MismatchedInputException.from(null, type, "a JSON object was expected");
        }
        return bound;
    }
}
