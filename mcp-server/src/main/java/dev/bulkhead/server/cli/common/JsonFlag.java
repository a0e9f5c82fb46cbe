package dev.bulkhead.server.cli.common;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import picocli.CommandLine.Option;

/** The {@code --json} flag. */
public final class JsonFlag {
    @Option(names = "--json", description = "Prints JSON.")
    private boolean wanted;

    public boolean wanted() {
        return wanted;
    }

    /** Prints one of the two forms of a result. */
    public void print(PrintWriter out, String text, Object fields) throws IOException {
        String shown =
                wanted ? new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(fields) : text;
        out.print(shown.isEmpty() || shown.endsWith("\n") ? shown : shown + "\n");
        out.flush();
    }
}
