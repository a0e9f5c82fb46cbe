package dev.bulkhead.server.cli;

import picocli.CommandLine.Command;

@Command(name = "usage", description = "Prints what tenants and sandboxes have used.")
final class UsageCommand {}
