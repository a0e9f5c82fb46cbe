package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.session.SandboxOptions;

/** Whom a request is to be done as. */
enum GuestAccount {
    USER(SandboxOptions.HOME.toString()),
    ROOT("/root");

    private final String home;

    GuestAccount(String home) {
        this.home = home;
    }

    static GuestAccount named(String name) {
        return switch (name) {
            case "", SandboxOptions.USER -> USER;
            case "root" -> ROOT;
            default ->
                throw E2bRefusal.invalid(
                        "The users are " + SandboxOptions.USER + " and root. For another, run sudo -u in a command.");
        };
    }

    /** A relative path, and ~, start at the home. */
    GuestPath resolve(String path) {
        try {
            return GuestPath.parse(path.startsWith("/") ? path : home + "/" + path.replaceFirst("^~(/|$)", ""));
        } catch (IllegalArgumentException e) {
            throw E2bRefusal.invalid("That is no path in a sandbox: " + e.getMessage() + ".");
        }
    }
}
