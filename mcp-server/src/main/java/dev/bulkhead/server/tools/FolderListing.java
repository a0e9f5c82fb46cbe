package dev.bulkhead.server.tools;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A page of a folder, as read_file gives it. */
final class FolderListing {
    private FolderListing() {}

    static ResultBuilder of(GuestFiles files, GuestPath path, long offset, int most)
            throws IOException, InterruptedException {
        GuestFiles.Found found = files.list(path, offset, most);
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
        long next = offset + entries.size();
        answer.line(text.toString())
                .line("[folder with " + found.size() + " entries"
                        + (next < found.size() ? "; go on with offset_bytes " + next : "") + "]");
        if (text.indexOf("\uFFFD") >= 0) {
            answer.note("A name with U+FFFD is not UTF-8. Rename it with execute to read it here.");
        }
        return next < found.size() ? answer.put("next_offset_bytes", next) : answer;
    }
}
