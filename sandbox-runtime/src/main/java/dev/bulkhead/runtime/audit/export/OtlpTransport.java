package dev.bulkhead.runtime.audit.export;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsPartialSuccess;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceResponse;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.zip.GZIPOutputStream;

/** One of OTLP's ways to carry a request to a collector. */
interface OtlpTransport extends AutoCloseable {
    int LARGEST_REPLY = 64 << 10;
    Duration CONNECT_PATIENCE = Duration.ofSeconds(10);

    /** Which answers are tried again is the OTLP specification's choice. */
    enum Outcome {
        ACCEPTED,
        TRY_AGAIN,
        TOO_LARGE,
        REFUSED
    }

    /**
     * What a collector answered.
     *
     * @param status the protocol's own word for it
     * @param message the collector's, and not yet safe to show
     * @param rejected how many items of an accepted request were dropped
     * @param leastWait before the next try
     */
    record Reply(Outcome outcome, String status, String message, long rejected, Duration leastWait) {
        static Reply accepted(long rejected, String message) {
            return new Reply(Outcome.ACCEPTED, "", message, rejected, Duration.ZERO);
        }

        /** The responses of all signals have the same fields under the same numbers. */
        static Reply accepted(ByteString response) throws InvalidProtocolBufferException {
            ExportLogsPartialSuccess partial =
                    ExportLogsServiceResponse.parseFrom(response).getPartialSuccess();
            return accepted(partial.getRejectedLogRecords(), partial.getErrorMessage());
        }

        /** A log-in page answers 200 too, and taking that for success would lose the records. */
        static Reply foreign(int status) {
            return new Reply(Outcome.REFUSED, status + ", but not as a collector does", "", 0, Duration.ZERO);
        }
    }

    /** Throws if no answer comes. */
    Reply send(Message request) throws IOException;

    @Override
    void close();

    static byte[] gzip(byte[] content) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(content);
        }
        return packed.toByteArray();
    }
}
