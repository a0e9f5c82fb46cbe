package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.sandbox.FileTransfers;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

final class ReadFileTool implements ToolHandler {
    private static final int MAX_PAGE = 4 << 20;
    private static final int MAX_IMAGE = 3 << 20;
    private static final int BYTES_PER_ENTRY = 64;

    private static final Parameter PATH = Parameter.text(
                    "path", "The file or folder. A relative path starts at /workspace.")
            .asRequired();
    private static final Parameter OFFSET =
            Parameter.integer("offset_bytes", "Where to start: the last result's next_offset_bytes. Default: 0.");
    private static final Parameter ENCODING =
            Parameter.choice("encoding", "base64 gives the exact bytes. Default: auto.", List.of("auto", "base64"));

    private final FileTransfers transfers;
    private final ToolPolicy tool;
    private final Optional<Redactor> redactor;
    private final Parameter maxBytes;

    private record Wish(GuestPath path, long offset, int length, boolean raw) {}

    ReadFileTool(FileTransfers transfers, Policy policy, Redaction redaction) {
        redactor = redaction.redactor();
        this.transfers = transfers;
        tool = policy.tool(ToolName.READ_FILE);
        maxBytes = Parameter.integer(
                "max_bytes",
                "The size of a page. Default: " + tool.limits().output().bytes() + ".");
    }

    @Override
    public List<Parameter> parameters() {
        return List.of(PATH, OFFSET, maxBytes, ENCODING, Parameter.SANDBOX);
    }

    @Override
    public ToolSpec spec() {
        String description =
                "Reads a file of any size a page at a time, or lists a folder. Text comes as text, an image as an"
                        + " image, and anything else as base64. " + ToolDescriptions.folders(tool)
                        + " It also sees installed packages.";
        return new ToolSpec(
                "read_file", "Read a file", description, Parameter.schema(parameters()), true, false, true, false);
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException {
        Arguments arguments = call.arguments();
        long usual = tool.limits().output().bytes();
        Wish wish = new Wish(
                arguments.path(PATH).orElseThrow(),
                arguments.integer(OFFSET, 0, 1L << 60).orElse(0L),
                arguments
                        .integer(maxBytes, 1, Math.max(usual, MAX_PAGE))
                        .orElse(usual)
                        .intValue(),
                arguments.choice(ENCODING).equals("base64"));
        FileTransfers.Done<ResultBuilder> done =
                transfers.read(call.context(), wish.path(), files -> read(files, wish));
        return done.value().notes(done.notes());
    }

    private ResultBuilder read(GuestFiles files, Wish wish) throws IOException, InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        GuestFiles.Found found;
        try {
            found = files.read(wish.path(), wish.offset(), (long) wish.length() + FilePage.SLACK, content);
        } catch (AgentFailure e) {
            if (e.errno() == Errno.ENOENT) {
                SimilarNames.refuseIfAny(files, wish.path());
            }
            throw e;
        }
        if (found.folder()) {
            return list(files, wish);
        }
        byte[] bytes = content.toByteArray();
        // Files in /proc say that they are empty.
        long size = bytes.length == 0 ? found.size() : Math.max(found.size(), wish.offset() + bytes.length);
        if (wish.offset() > size) {
            throw Arguments.invalid(
                    "offset_bytes is past the end of " + wish.path() + ", which has " + size + " bytes.");
        }
        byte[] head = wish.offset() == 0 || wish.raw()
                ? Arrays.copyOf(bytes, Math.min(bytes.length, FilePage.HEAD))
                : fetch(files, wish.path(), FilePage.HEAD);
        Optional<String> image = wish.raw() ? Optional.empty() : FilePage.imageType(head);
        int wanted = wholeWords(bytes, wish.length());
        FilePage page = wish.raw() || image.isPresent()
                ? FilePage.base64(bytes, wanted)
                : FilePage.decode(head, bytes, wanted, wish.offset() == 0);
        ResultBuilder answer = new ResultBuilder();
        String shown = page.encoding().equals("base64")
                ? withoutSecrets(Arrays.copyOf(bytes, page.length()), answer)
                : page.content();
        answer.put("content", shown).put("encoding", page.encoding()).put("size", size);
        long next = wish.offset() + page.length();
        if (next < size) {
            answer.put("next_offset_bytes", next);
        }
        if (image.isPresent() && wish.offset() == 0 && size <= MAX_IMAGE) {
            return answer.put("mime_type", image.get())
                    .image(image.get(), withoutSecrets(fetch(files, wish.path(), MAX_IMAGE), new ResultBuilder()))
                    .line("[" + image.get() + ", " + size + " bytes]");
        }
        answer.line(shown);
        if (next < size || wish.offset() > 0 || size == 0 || !page.encoding().equals("utf-8")) {
            answer.line("[" + page.encoding() + ", bytes " + wish.offset() + " to " + next + " of " + size
                    + (next < size ? "; go on with offset_bytes " + next : "") + "]");
        }
        return image.isPresent() && wish.offset() == 0
                ? answer.note("Images over 3 MiB are not shown. Scale it down with execute.")
                : answer;
    }

    private static byte[] fetch(GuestFiles files, GuestPath path, int length) throws IOException, InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        files.read(path, 0, length, content);
        return content.toByteArray();
    }

    /** A page that ended inside a secret would show its halves, which redaction would not know. */
    private int wholeWords(byte[] bytes, int wanted) {
        if (redactor.isPresent()) {
            for (int end = wanted; end <= bytes.length; end++) {
                if ((bytes[end - 1] & 0xff) <= ' ' || (end == bytes.length && end < wanted + FilePage.SLACK)) {
                    return end;
                }
            }
        }
        return wanted;
    }

    private String withoutSecrets(byte[] bytes, ResultBuilder answer) {
        byte[] cleared = redactor.isPresent() ? redactor.get().redact(bytes) : bytes;
        if (!Arrays.equals(cleared, bytes)) {
            answer.note("A secret's value was taken out, so these are not the file's exact bytes.");
        }
        return Base64.getEncoder().encodeToString(cleared);
    }

    private static ResultBuilder list(GuestFiles files, Wish wish) throws IOException, InterruptedException {
        GuestFiles.Found found = files.list(wish.path(), wish.offset(), Math.max(1, wish.length() / BYTES_PER_ENTRY));
        List<Map<String, Object>> entries = new ArrayList<>();
        StringBuilder text = new StringBuilder();
        for (GuestFiles.Entry entry : found.entries()) {
            String type =
                    switch (entry.mode() & Stat.TYPE_MASK) {
                        case Stat.FILE -> "file";
                        case Stat.FOLDER -> "folder";
                        case Stat.LINK -> "link";
                        default -> "other";
                    };
            entries.add(Map.of("name", entry.name(), "type", type, "size", entry.size()));
            text.append(entry.name().replace("\n", "\\n"))
                    .append(
                            type.equals("folder")
                                    ? "/"
                                    : type.equals("file") ? "\t" + entry.size() : "\t(" + type + ")")
                    .append('\n');
        }
        ResultBuilder answer = new ResultBuilder()
                .put("content", text.toString())
                .put("encoding", "utf-8")
                .put("size", found.size())
                .put("entries", entries);
        long next = wish.offset() + entries.size();
        answer.line(text.toString())
                .line("[folder with " + found.size() + " entries"
                        + (next < found.size() ? "; go on with offset_bytes " + next : "") + "]");
        if (text.indexOf("\uFFFD") >= 0) {
            answer.note("A name with U+FFFD is not UTF-8. Rename it with execute to read it here.");
        }
        return next < found.size() ? answer.put("next_offset_bytes", next) : answer;
    }
}
