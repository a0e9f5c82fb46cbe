package dev.bulkhead.server.cli;

import picocli.CommandLine.Command;

@Command(
        name = "suggest",
        description = "Prints the smallest change that would allow what the audit log shows as denied.")
final class PolicySuggestCommand {}
