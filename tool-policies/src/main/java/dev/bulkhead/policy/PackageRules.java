package dev.bulkhead.policy;

import java.net.URI;
import java.util.Optional;

/** The settings of one package manager. With no registry, the host's own settings apply. */
public record PackageRules(Optional<URI> registry) {}
