package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.FileTransfers;
import dev.bulkhead.server.http.DownloadResponse;
import dev.bulkhead.server.transfer.FileDoors;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.james.mime4j.MimeException;
import org.apache.james.mime4j.stream.EntityState;
import org.apache.james.mime4j.stream.MimeConfig;
import org.apache.james.mime4j.stream.MimeTokenStream;

/** The daemon's /files, which reads and writes content of any size. */
final class FileContentRoutes {
    static final String PATH = "/files";

    private static final int MAX_PARTS = 10_000;
    private static final int LONGEST_HEADER = 16 << 10;
    private static final Pattern FILE_NAME = Pattern.compile("(?i)content-disposition:.*?; *filename=\"(.*)\"");
    private static final MimeConfig FORM = MimeConfig.custom()
            .setStrictParsing(true)
            .setMaxContentLen(-1)
            .setMaxLineLen(LONGEST_HEADER)
            .setMaxHeaderLen(LONGEST_HEADER)
            .setMaxHeaderCount(16)
            .build();

    private final FileDoors files;

    FileContentRoutes(FileDoors files) {
        this.files = files;
    }

    E2bReply serve(Visit visit, E2bRequest request) throws InterruptedException {
        GuestAccount account = GuestAccount.named(request.query("username"));
        return switch (request.method()) {
            case "GET", "HEAD" -> download(visit, request, account.resolve(request.query("path")));
            case "POST" -> E2bReply.json(200, upload(visit, request, account));
            default -> throw new E2bRefusal(405, PATH + " takes GET and POST.");
        };
    }

    private E2bReply download(Visit visit, E2bRequest request, GuestPath path) throws InterruptedException {
        DownloadResponse response = new DownloadResponse(request.http(), path);
        files.download(visit.bearer(), path, new FileDoors.Receiver() {
            @Override
            public Optional<FileDoors.Span> ofFile(long size, String version) {
                return response.ofFile(size, version);
            }

            @Override
            public boolean ofFolder() {
                throw new Fault(Fault.Code.INVALID_ARGUMENT, path + " is a folder. Give the path of a file.");
            }

            @Override
            public OutputStream content() {
                return response.content();
            }
        });
        return http -> response.end();
    }

    private List<Object> upload(Visit visit, E2bRequest request, GuestAccount account) throws InterruptedException {
        String encoding = request.header("Content-Encoding");
        if (!Set.of("", "identity", "gzip").contains(encoding)) {
            throw E2bRefusal.invalid("Send the content as it is, or with gzip.");
        }
        try {
            InputStream body = encoding.equals("gzip") ? new GZIPInputStream(request.body()) : request.body();
            if (request.header("Content-Type").toLowerCase(Locale.ROOT).startsWith("multipart/")) {
                return storeParts(visit, request, account, body);
            }
            return List.of(store(visit, account.resolve(request.query("path")), body));
        } catch (IOException | MimeException e) {
            throw E2bRefusal.invalid("The upload broke off, or is not in the form that its headers say.");
        }
    }

    /** A path in the query is that of the one file, so a signed URL writes no other. */
    private List<Object> storeParts(Visit visit, E2bRequest request, GuestAccount account, InputStream body)
            throws IOException, MimeException, InterruptedException {
        MimeTokenStream form = new MimeTokenStream(FORM);
        form.parseHeadless(body, request.header("Content-Type"));
        List<Object> stored = new ArrayList<>();
        Optional<String> name = Optional.empty();
        for (EntityState state = form.getState(); state != EntityState.T_END_OF_STREAM; state = form.next()) {
            if (state == EntityState.T_START_BODYPART) {
                name = Optional.empty();
            } else if (state == EntityState.T_FIELD
                    && name.isEmpty()
                    && form.getField().getRaw() != null) {
                name = fileNameIn(new String(form.getField().getRaw().toByteArray(), UTF_8));
            } else if (state == EntityState.T_BODY && name.isPresent()) {
                String only = request.query("path");
                if (stored.size() == (only.isEmpty() ? MAX_PARTS : 1)) {
                    throw E2bRefusal.invalid("A request takes one file if it names a path, and otherwise " + MAX_PARTS
                            + ". Those were written.");
                }
                stored.add(store(visit, account.resolve(only.isEmpty() ? name.get() : only), form.getInputStream()));
            }
        }
        if (stored.isEmpty()) {
            throw E2bRefusal.invalid("The form holds no file.");
        }
        return stored;
    }

    /** Forms escape quotes and line ends with percent signs, and httpx doubles a backslash. */
    static Optional<String> fileNameIn(String header) {
        Matcher name = FILE_NAME.matcher(header);
        return name.lookingAt()
                ? Optional.of(name.group(1)
                        .replace("\\\\", "\\")
                        .replace("%22", "\"")
                        .replace("%0D", "\r")
                        .replace("%0A", "\n"))
                : Optional.empty();
    }

    private Object store(Visit visit, GuestPath path, InputStream content) throws InterruptedException {
        try {
            files.upload(visit.bearer(), path, content, 0);
        } catch (Fault fault) {
            throw fault.getMessage().startsWith(FileTransfers.NO_ROOM)
                    ? new E2bRefusal(507, fault.getMessage())
                    : fault;
        }
        return Map.of("name", path.names().get(path.names().size() - 1), "path", path.toString(), "type", "file");
    }
}
