package dev.bulkhead.server.cli;

import picocli.CommandLine.Command;

@Command(name = "import", description = "Turns the MCP servers in a client's settings into policy entries.")
final class PolicyImportCommand {}
