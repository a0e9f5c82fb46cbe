package dev.bulkhead.runtime.sandbox;

/** Picks a sandbox, or a snapshot. No connection plays a part, since some clients make a new one for each call. */
public record Address(Owner owner, Name name) {}
