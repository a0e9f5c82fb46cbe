package dev.bulkhead.server.cli;

import picocli.CommandLine.Command;

@Command(name = "audit", description = "Shows, verifies and exports the audit log.")
final class AuditCommand {}
