package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.editing.TextEdit;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.sandbox.FileTransfers;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;

final class EditFileTool implements ToolHandler {
    private static final Parameter PATH = Parameter.text("path", "The file. A relative path starts at /workspace.")
            .asRequired();
    private static final Parameter OLD_TEXT = Parameter.text(
                    "old_text", "The exact text to replace, with enough around it to match only once.")
            .asRequired();
    private static final Parameter NEW_TEXT =
            Parameter.text("new_text", "What takes its place.").asRequired();
    private static final Parameter REPLACE_ALL = Parameter.flag("replace_all", "Replace every match.");

    private final FileTransfers transfers;
    private final Redaction redaction;
    private final int longestDiff;

    EditFileTool(FileTransfers transfers, Policy policy, Redaction redaction) {
        this.transfers = transfers;
        this.redaction = redaction;
        longestDiff = (int) Math.min(
                TextEdit.LARGEST,
                policy.tool(ToolName.WRITE_FILE).limits().output().bytes());
    }

    @Override
    public List<Parameter> parameters() {
        return List.of(PATH, OLD_TEXT, NEW_TEXT, REPLACE_ALL, Parameter.SANDBOX);
    }

    @Override
    public ToolSpec spec() {
        String description = "Replaces exact text in a file in write_file's folders, and gives the diff. The file keeps"
                + " its encoding and line ends, and \\n matches CRLF too.";
        return new ToolSpec(
                ToolName.EDIT_FILE,
                "Edit a file",
                description,
                Parameter.schema(parameters()),
                false,
                true,
                false,
                false);
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException {
        Arguments arguments = call.arguments();
        GuestPath path = arguments.path(PATH).orElseThrow();
        TextEdit edit = new TextEdit(
                arguments.text(OLD_TEXT).orElseThrow(),
                arguments.text(NEW_TEXT).orElseThrow(),
                arguments.flag(REPLACE_ALL),
                redaction.redactor());
        FileTransfers.Done<ResultBuilder> done = transfers.edit(call.context(), path, files -> {
            TextFile file = TextFile.decode(path, whole(files, path));
            TextEdit.Edited edited = edit.apply(path.toString(), file.inUtf8(), longestDiff);
            return new FileTransfers.Changed<>(file.encode(edited.text()), describe(path, file, edited));
        });
        return done.value().notes(done.notes());
    }

    private static byte[] whole(GuestFiles files, GuestPath path) throws IOException, InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        if (SimilarNames.read(files, path, 0, TextEdit.LARGEST + 1L, content).folder()) {
            throw Arguments.invalid(path + " is a folder. Give the path of a file.");
        }
        if (content.size() > TextEdit.LARGEST) {
            throw TextEdit.tooLarge(path + " has");
        }
        return content.toByteArray();
    }

    private static ResultBuilder describe(GuestPath path, TextFile file, TextEdit.Edited edited) {
        int count = edited.replacements();
        ResultBuilder answer = new ResultBuilder()
                .putFile("path", path)
                .put("replacements", count)
                .put("diff", edited.diff())
                .line("Made " + count + (count == 1 ? " replacement" : " replacements") + " in " + path + ".")
                .line(edited.diff());
        if (file.isGuessed()) {
            answer.note("The file is not UTF-8, so it was taken for windows-1252. Its other bytes are as they were.");
        }
        return edited.whole() ? answer : answer.note("The diff was cut short. The whole edit was made.");
    }
}
