package dev.bulkhead.server.cli.common;

/** The parent of every command, from which it gets its server. */
public abstract class RootCommand {
    public final ServerFactory servers;

    protected RootCommand(ServerFactory servers) {
        this.servers = servers;
    }
}
