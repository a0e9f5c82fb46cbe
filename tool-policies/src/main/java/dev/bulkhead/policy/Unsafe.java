package dev.bulkhead.policy;

/** Guards that the operator has switched off. */
public record Unsafe(boolean noJail, boolean broadMounts) {}
