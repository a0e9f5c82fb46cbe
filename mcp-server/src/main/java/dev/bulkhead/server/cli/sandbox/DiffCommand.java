package dev.bulkhead.server.cli.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.review.FileDiff;
import dev.bulkhead.runtime.review.Review;
import dev.bulkhead.runtime.review.Reviews;
import dev.bulkhead.runtime.sandbox.ReviewCalls;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.cli.common.ConsoleOutput;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.tools.ChangeReport;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine;

/** {@code sandbox diff}. The patch alone goes to standard output, so that it can be piped to {@code git apply}. */
record DiffCommand(ReviewCalls calls, JsonFlag json, CommandLine command) {
    /** Returns 1 if there is a conflict. */
    int run(SandboxAddress address, List<String> paths) throws IOException {
        ReviewCalls.Request request = new ReviewCalls.Request(address, paths, true);
        try (Reviews reviews = calls.open(request)) {
            ChangeReport report = new ChangeReport(reviews, 0);
            if (json.wanted()) {
                Map<String, Object> fields = new LinkedHashMap<>(report.fields());
                fields.put("notes", report.remarks);
                json.print(command.getOut(), "", fields);
            } else {
                writePatch(reviews);
                command.getErr().println(report.headline());
                Stream.concat(report.lines.stream(), report.remarks.stream()).forEach(command.getErr()::println);
            }
            calls.shown(request, reviews);
            for (Review review : reviews.selected()) {
                if (!review.changes().conflicts().isEmpty()) {
                    return 1;
                }
            }
            return 0;
        }
    }

    /** As bytes, since a file need not be UTF-8. */
    private static void writePatch(Reviews reviews) throws IOException {
        OutputStream out = new BufferedOutputStream(ConsoleOutput.out());
        for (Review review : reviews.selected()) {
            if (reviews.selected().size() > 1) {
                out.write(("# In " + ChangeReport.shown(review.host().toString()) + "\n").getBytes(UTF_8));
            }
            for (FileDiff file : review.diffs()) {
                review.writePatch(file, true, out);
            }
        }
        out.flush();
    }
}
