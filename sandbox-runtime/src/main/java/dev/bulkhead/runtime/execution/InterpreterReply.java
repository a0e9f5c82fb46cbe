package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.secrets.Redactor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Reads what an interpreter's driver says of a call. The guest wrote it, so none of it is trusted. */
final class InterpreterReply {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int MAX_IMAGES = 8;
    private static final int MAX_IMAGE_BASE64 = 4 << 20;
    private static final String PNG_IN_BASE64 = "iVBORw0KGg";

    private InterpreterReply() {}

    static LanguageRunner.Outcome read(
            StreamingProcess.Exit exit, Optional<Redactor> redactor, Consumer<String> notes) {
        JsonNode reply = parse(exit.reply());
        WorkingFolderNotes.ranNowhere(reply).ifPresent(notes);
        List<String> images = new ArrayList<>();
        int size = 0;
        for (JsonNode image : reply.path("images")) {
            String png = image.asText();
            size += png.length();
            if (images.size() < MAX_IMAGES && size <= MAX_IMAGE_BASE64 && isPngWithoutSecrets(png, redactor)) {
                images.add(png);
            }
        }
        if (images.size() < reply.path("imageCount").asInt()) {
            notes.accept("Not all images are shown: a result holds " + MAX_IMAGES
                    + " images and 3 MiB of them at most. Save the others to files.");
        }
        return new LanguageRunner.Outcome(reply.path("code").asInt(exit.code()), images);
    }

    private static boolean isPngWithoutSecrets(String base64, Optional<Redactor> redactor) {
        try {
            byte[] png = Base64.getDecoder().decode(base64);
            return base64.startsWith(PNG_IN_BASE64)
                    && redactor.stream().allMatch(known -> Arrays.equals(known.redact(png), png));
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    private static JsonNode parse(String reply) {
        try {
            return JSON.readTree(reply);
        } catch (JacksonException e) {
            return JSON.missingNode();
        }
    }
}
