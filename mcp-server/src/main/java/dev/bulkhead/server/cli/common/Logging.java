package dev.bulkhead.server.cli.common;

import io.quarkus.bootstrap.logging.InitialConfigurator;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jboss.logmanager.formatters.PatternFormatter;
import org.jboss.logmanager.handlers.ConsoleHandler;

/** Sends the log to stderr. Quarkus holds records back until it has started, and most commands never start it. */
public final class Logging {
    private Logging() {}

    /** Must run before anything asks for a logger. */
    public static void toStderr() {
        // ConsoleOutput would spell Quarkus's colours out.
        System.setProperty("quarkus.console.color", "false");
        System.setProperty("java.util.logging.manager", "org.jboss.logmanager.LogManager");
        Logger.getLogger("").setLevel(Level.INFO);
        InitialConfigurator.DELAYED_HANDLER.setHandlers(new Handler[] {
            new ConsoleHandler(ConsoleHandler.Target.SYSTEM_ERR, new PatternFormatter("%d{HH:mm:ss} %p %s%e%n"))
        });
    }
}
