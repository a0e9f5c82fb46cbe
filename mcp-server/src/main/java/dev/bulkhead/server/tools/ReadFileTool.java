package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.sandbox.FileTransfers;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

final class ReadFileTool implements ToolHandler {
    private static final int MAX_PAGE = 4 << 20;
    private static final int MAX_IMAGE = 3 << 20;
    private static final int BYTES_PER_ENTRY = 64;
    private static final int AROUND_LINES = 256 << 10;

    private static final Parameter PATH = Parameter.text(
                    "path", "The file or folder. A relative path starts at /workspace.")
            .asRequired();
    private static final Parameter START_LINE = Parameter.integer("start_line", "The first line to give, from 1.");
    private static final Parameter MAX_LINES = Parameter.integer("max_lines", "The most lines to give.");
    private static final Parameter OFFSET =
            Parameter.integer("offset_bytes", "Where to start: the last result's next_offset_bytes. Default: 0.");
    private static final Parameter ENCODING =
            Parameter.choice("encoding", "base64 gives the exact bytes. Default: auto.", List.of("auto", "base64"));

    private final FileTransfers transfers;
    private final ToolPolicy tool;
    private final Optional<Redactor> redactor;
    private final Parameter maxBytes;

    private record Wish(
            GuestPath path, long offset, int length, boolean raw, Optional<Long> startLine, Optional<Long> maxLines) {
        boolean byLines() {
            return startLine.isPresent() || maxLines.isPresent();
        }

        /** Lines that start at an offset in bytes have no numbers. */
        boolean knowsLine() {
            return startLine.isPresent() || (maxLines.isPresent() && offset == 0);
        }

        Wish at(long start) {
            return new Wish(path, start, length, raw, startLine, maxLines);
        }
    }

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
        return List.of(PATH, START_LINE, MAX_LINES, OFFSET, maxBytes, ENCODING, Parameter.SANDBOX);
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
                arguments.choice(ENCODING).equals("base64"),
                arguments.integer(START_LINE, 1, Integer.MAX_VALUE),
                arguments.integer(MAX_LINES, 1, Integer.MAX_VALUE));
        if (wish.offset() > 0 && wish.startLine().isPresent()) {
            throw Arguments.invalid("start_line and offset_bytes both say where to start. Give only one of them.");
        }
        FileTransfers.Done<ResultBuilder> done =
                transfers.read(call.context(), wish.path(), files -> read(files, wish));
        return done.value().notes(done.notes());
    }

    private ResultBuilder read(GuestFiles files, Wish wish) throws IOException, InterruptedException {
        long line = wish.startLine().orElse(1L);
        boolean atStart = wish.offset() == 0 && line == 1;
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        long length = (long) wish.length() + FilePage.SLACK;
        GuestFiles.Found found = SimilarNames.read(files, wish.path(), 0, atStart ? length : FilePage.HEAD, content);
        if (found.folder()) {
            return list(files, wish);
        }
        byte[] head = Arrays.copyOf(content.toByteArray(), Math.min(content.size(), FilePage.HEAD));
        Wish placed = line == 1 ? wish : wish.at(new FileLines(head).offsetOf(files, wish.path(), line));
        if (!atStart) {
            content.reset();
            found = files.read(wish.path(), placed.offset(), length, content);
        }
        byte[] bytes = content.toByteArray();
        // Files in /proc say that they are empty.
        long size = bytes.length == 0 ? found.size() : Math.max(found.size(), placed.offset() + bytes.length);
        if (placed.offset() > size) {
            throw Arguments.invalid(
                    "offset_bytes is past the end of " + wish.path() + ", which has " + size + " bytes.");
        }
        return show(files, placed, head, bytes, size);
    }

    private ResultBuilder show(GuestFiles files, Wish wish, byte[] head, byte[] bytes, long size)
            throws IOException, InterruptedException {
        Optional<String> image = wish.raw() ? Optional.empty() : FilePage.imageType(head);
        FileLines.Run lines = wish.byLines()
                ? new FileLines(head)
                        .first(bytes, wish.length(), wish.maxLines().orElse(Long.MAX_VALUE))
                : new FileLines.Run(0, 0);
        boolean endsAtLine = lines.count() > 0
                && (bytes.length > wish.length() || wish.maxLines().equals(Optional.of(lines.count())));
        int wanted = endsAtLine ? lines.length() : wholeWords(bytes, wish.length());
        FilePage page = wish.raw() || image.isPresent()
                ? FilePage.base64(bytes, wanted)
                : FilePage.decode(head, bytes, wanted, wish.offset() == 0);
        ResultBuilder answer = new ResultBuilder();
        String shown = withoutSecrets(files, wish, page, answer);
        answer.put("content", shown).put("encoding", page.encoding()).put("size", size);
        long next = wish.offset() + page.length();
        if (next < size) {
            answer.put("next_offset_bytes", next);
        }
        if (image.isPresent() && wish.offset() == 0 && size <= MAX_IMAGE) {
            return answer.put("mime_type", image.get())
                    .image(image.get(), inBase64(fetch(files, wish.path(), 0, MAX_IMAGE)))
                    .line("[" + image.get() + ", " + size + " bytes]");
        }
        answer.line(shown);
        if (wish.knowsLine() && size > 0 && (endsAtLine || next == size)) {
            long first = wish.startLine().orElse(1L);
            long nextLine = first + lines.count() + (page.length() > lines.length() ? 1 : 0);
            answer.line("[" + page.encoding() + ", lines " + first + " to " + (nextLine - 1)
                    + (next < size ? "; go on with start_line " + nextLine : ", the last") + "]");
            if (next < size) {
                answer.put("next_line", nextLine);
            }
        } else if (next < size
                || wish.offset() > 0
                || size == 0
                || !page.encoding().equals("utf-8")) {
            answer.line("[" + page.encoding() + ", bytes " + wish.offset() + " to " + next + " of " + size
                    + (next < size ? "; go on with offset_bytes " + next : "") + "]");
        }
        return image.isPresent() && wish.offset() == 0
                ? answer.note("Images over 3 MiB are not shown. Scale it down with execute.")
                : answer;
    }

    private static byte[] fetch(GuestFiles files, GuestPath path, long offset, int length)
            throws IOException, InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        files.read(path, offset, length, content);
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

    /** The gate redacts text too, but it cannot see into base64 or past the ends of a page. */
    private String withoutSecrets(GuestFiles files, Wish wish, FilePage page, ResultBuilder answer)
            throws IOException, InterruptedException {
        if (redactor.isEmpty()) {
            return page.content();
        }
        String shown = (wish.byLines() ? amongItsLines(files, wish, page) : page).content();
        if (page.encoding().equals("base64")) {
            shown = inBase64(Base64.getDecoder().decode(shown));
            if (!shown.equals(page.content())) {
                answer.note("A secret's value was taken out, so these are not the file's exact bytes.");
            }
        }
        return shown;
    }

    private String inBase64(byte[] bytes) {
        return Base64.getEncoder()
                .encodeToString(redactor.map(known -> known.redact(bytes)).orElse(bytes));
    }

    /** A secret may have several lines, and the page only some of them. So it is redacted with what is around it. */
    private FilePage amongItsLines(GuestFiles files, Wish wish, FilePage page)
            throws IOException, InterruptedException {
        int lead = (int) Math.min(wish.offset(), AROUND_LINES);
        byte[] before = fetch(files, wish.path(), wish.offset() - lead, lead);
        byte[] after = fetch(files, wish.path(), wish.offset() + page.length(), AROUND_LINES);
        return page.redacted(redactor.orElseThrow(), before, after);
    }

    private static ResultBuilder list(GuestFiles files, Wish wish) throws IOException, InterruptedException {
        // A listing has a line for each entry.
        long most = Math.min(wish.maxLines().orElse(Long.MAX_VALUE), Math.max(1, wish.length() / BYTES_PER_ENTRY));
        return FolderListing.of(
                files, wish.path(), wish.offset() + wish.startLine().orElse(1L) - 1, (int) most);
    }
}
