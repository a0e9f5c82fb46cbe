package dev.bulkhead.server.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import picocli.CommandLine.Option;

/** The {@code --json} flag. */
final class Json {
    @Option(names = "--json", description = "Prints JSON.")
    private boolean wanted;

    boolean wanted() {
        return wanted;
    }

    /** Prints one of the two forms of a result. */
    void print(PrintWriter out, String text, Object fields) throws IOException {
        String shown =
                wanted ? new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(fields) : text;
        out.print(shown.isEmpty() || shown.endsWith("\n") ? shown : shown + "\n");
        out.flush();
    }
}
