package dev.bulkhead.server.cli;

import picocli.CommandLine.Command;

@Command(name = "accept", description = "Shows and accepts the changed tools of a hosted server.")
final class PolicyAcceptCommand {}
