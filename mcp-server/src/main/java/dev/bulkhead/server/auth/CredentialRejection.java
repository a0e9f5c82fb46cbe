package dev.bulkhead.server.auth;

import dev.bulkhead.runtime.audit.AuditScope;
import java.util.Locale;

/** A credential was not accepted. The message is for whoever sent it, and never quotes it. */
public final class CredentialRejection extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The audit log holds {@link #id()}, so no constant is ever renamed. */
    public enum Reason {
        MALFORMED,
        UNKNOWN,
        EXPIRED,
        REVOKED,
        INVALID,
        CLAIMS,
        SCOPE,
        ROLE,
        UNAVAILABLE;

        public String id() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Reason reason;
    private final transient AuditScope scope;

    public CredentialRejection(Reason reason, String message) {
        this(reason, message, AuditScope.SERVER);
    }

    /** {@code scope} is the credential's owner. Give it only if the sender has proved to hold that credential. */
    public CredentialRejection(Reason reason, String message, AuditScope scope) {
        super(message, null, false, false);
        this.reason = reason;
        this.scope = scope;
    }

    public static CredentialRejection unknown() {
        return new CredentialRejection(
                Reason.UNKNOWN,
                "The bearer token is wrong. Send a token of this server as \"Authorization: Bearer TOKEN\".");
    }

    public Reason reason() {
        return reason;
    }

    AuditScope scope() {
        return scope;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
