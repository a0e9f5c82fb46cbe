package dev.bulkhead.server.importing;

/** Why a server is left out. The message quotes nothing that could be a secret. */
final class UnsupportedServer extends Exception {
    private static final long serialVersionUID = 1L;

    UnsupportedServer(String reason) {
        super(reason);
    }
}
