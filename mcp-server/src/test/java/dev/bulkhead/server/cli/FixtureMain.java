package dev.bulkhead.server.cli;

import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.support.FixtureTools;
import java.io.PrintWriter;

/** The real command line and transports, with {@link FixtureTools} behind them. */
public final class FixtureMain {
    private FixtureMain() {}

    public static void main(String[] arguments) throws InterruptedException {
        ServerFactory fixtures = new ServerFactory() {
            @Override
            public ToolProvider toolProvider(CommonFlags flags, Use use) {
                flags.policy();
                return new FixtureTools();
            }

            @Override
            public boolean getReady(ToolProvider toolProvider, PrintWriter progress) {
                progress.println("getting ready");
                return true;
            }
        };
        System.exit(Main.run(fixtures, arguments));
    }
}
