package dev.bulkhead.server.cli;

import dev.bulkhead.server.protocol.Toolbox;
import dev.bulkhead.server.support.FixtureTools;
import java.io.PrintWriter;

/** The real command line and transports, with {@link FixtureTools} behind them. */
public final class FixtureMain {
    private FixtureMain() {}

    public static void main(String[] arguments) throws InterruptedException {
        Wiring fixtures = new Wiring() {
            @Override
            Toolbox toolbox(CommonFlags flags, Use use) {
                flags.policy();
                return new FixtureTools();
            }

            @Override
            boolean getReady(Toolbox toolbox, PrintWriter progress) {
                progress.println("getting ready");
                return true;
            }
        };
        System.exit(Main.run(fixtures, arguments));
    }
}
