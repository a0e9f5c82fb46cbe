package dev.bulkhead.server.cli;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.server.protocol.Toolbox;
import dev.bulkhead.server.support.FixtureTools;
import java.io.PrintWriter;
import java.nio.file.Path;

/** The real command line and transports, with {@link FixtureTools} behind them. */
public final class FixtureMain {
    private FixtureMain() {}

    public static void main(String[] arguments) {
        Wiring fixtures = new Wiring() {
            @Override
            Toolbox toolbox(Policy policy, Path stateDir, Use use) {
                return new FixtureTools();
            }

            @Override
            void getReady(Toolbox toolbox, PrintWriter progress) {
                progress.println("getting ready");
            }
        };
        System.exit(Main.run(fixtures, arguments));
    }
}
