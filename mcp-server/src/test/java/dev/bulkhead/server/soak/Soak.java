package dev.bulkhead.server.soak;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** What {@code bulkhead test --soak} runs. The seed fixes the calls and the faults, but not how threads interleave. */
@Command(name = "bulkhead test --soak", showDefaultValues = true, sortOptions = false)
public final class Soak implements Callable<Integer> {
    enum Part {
        GUESTS,
        LOAD,
        FAULTS
    }

    private static final long START = System.nanoTime();

    @Spec
    private CommandSpec spec;

    @Parameters(paramLabel = "PART", description = "guests, load or faults.")
    private List<Part> parts = List.of(Part.values());

    @Option(names = "--tenants", paramLabel = "N", description = "Tenants in the load.")
    private int tenants = 10;

    @Option(names = "--sandboxes", paramLabel = "N", description = "Sandboxes in the load, of all tenants together.")
    private int sandboxes = 100;

    @Option(names = "--calls", paramLabel = "N", description = "The least number of calls in the load.")
    private int calls = 10_000;

    @Option(names = "--faults", paramLabel = "N", description = "How many faults are caused.")
    private int faults = 200;

    @Option(names = "--seed", paramLabel = "N", description = "Chooses the calls and the faults.")
    private long seed = 1;

    @Option(names = "--small-disk", required = true, hidden = true)
    private Path smallDisk;

    @Option(names = "--help", usageHelp = true, description = "Shows this text.")
    boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Soak())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (tenants < 1 || sandboxes < tenants || calls < 1 || faults < 1) {
            throw new ParameterException(
                    spec.commandLine(), "Each size must be 1 or more, with a sandbox for each tenant.");
        }
        for (Part part : parts) {
            say("%s, with seed %d", part, seed);
            switch (part) {
                case GUESTS -> UnrulyGuests.run(seed);
                case LOAD -> Load.run(tenants, sandboxes, calls, seed);
                case FAULTS -> Faults.run(smallDisk, faults, seed);
            }
        }
        say("The soak passed");
        return 0;
    }

    @SuppressWarnings("AnnotateFormatMethod")
    static void say(String format, Object... values) {
        System.out.printf("%5d s  %s%n", (System.nanoTime() - START) / 1_000_000_000, format.formatted(values));
    }
}
