package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.sandbox.FileTransfers;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.IOException;
import java.util.Base64;
import java.util.List;

final class WriteFileTool implements ToolHandler {
    private static final Parameter PATH = Parameter.text("path", "The file. A relative path starts at /workspace.")
            .asRequired();
    private static final Parameter CONTENT =
            Parameter.text("content", "What to write, exactly as given.").asRequired();
    private static final Parameter ENCODING =
            Parameter.choice("encoding", "base64 for binary content. Default: utf-8.", List.of("utf-8", "base64"));
    private static final Parameter APPEND =
            Parameter.flag("append", "Add to the end of the file instead of replacing its content.");

    private final FileTransfers transfers;
    private final Policy policy;

    WriteFileTool(FileTransfers transfers, Policy policy) {
        this.transfers = transfers;
        this.policy = policy;
    }

    @Override
    public List<Parameter> parameters() {
        return List.of(PATH, CONTENT, ENCODING, APPEND, Parameter.SANDBOX);
    }

    @Override
    public ToolSpec spec() {
        String description = "Writes a file, whole or not at all, and makes its parent folders. "
                + ToolDescriptions.folders(policy.tool(ToolName.WRITE_FILE));
        return new ToolSpec(
                "write_file", "Write a file", description, Parameter.schema(parameters()), false, true, false, false);
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException {
        Arguments arguments = call.arguments();
        GuestPath path = arguments.path(PATH).orElseThrow();
        if (arguments.word(PATH).orElseThrow().endsWith("/")) {
            throw Arguments.invalid(
                    "path ends in a slash, so it names a folder. Give the path of a file; its folders are made for you.");
        }
        String content = arguments.text(CONTENT).orElseThrow();
        byte[] bytes = arguments.choice(ENCODING).equals("base64") ? decode(content) : content.getBytes(UTF_8);
        boolean append = arguments.flag(APPEND);
        FileTransfers.Done<Long> done =
                transfers.write(call.context(), path, bytes, append ? GuestFiles.Mode.APPEND : GuestFiles.Mode.REPLACE);
        return new ResultBuilder()
                .putFile("path", path)
                .put("size", done.value())
                .line(
                        append
                                ? "Appended " + bytes.length + " bytes to " + path + ", which now has " + done.value()
                                        + "."
                                : "Wrote " + done.value() + " bytes to " + path + ".")
                .notes(done.notes());
    }

    /** Takes both alphabets and line breaks. The JDK's MIME decoder would also skip rubbish without a word. */
    private static byte[] decode(String base64) {
        try {
            return Base64.getDecoder()
                    .decode(base64.replaceAll("\\s+", "").replace('-', '+').replace('_', '/'));
        } catch (IllegalArgumentException e) {
            throw Arguments.invalid(
                    "content is not base64 (" + e.getMessage() + "). For plain text, leave encoding out.");
        }
    }
}
