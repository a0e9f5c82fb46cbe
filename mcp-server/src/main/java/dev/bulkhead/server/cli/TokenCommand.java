package dev.bulkhead.server.cli;

import picocli.CommandLine.Command;

@Command(name = "token", description = "Makes, lists and revokes bearer tokens.")
final class TokenCommand {}
