package dev.bulkhead.runtime.usage;

/** A sandbox or a snapshot, as something that is charged for. */
public record Account(String tenant, String user, String name, boolean snapshot) {}
