package dev.bulkhead.server.http;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Bearer;
import dev.bulkhead.server.transfer.FileAddress;
import dev.bulkhead.server.transfer.FileDoors;
import dev.bulkhead.server.transfer.Link;
import dev.bulkhead.server.transfer.Links;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/** {@code /v1/files}, and the links that stand for one of its paths. */
final class FileEndpoint {
    static final String PATH = "/v1/files/";

    private final FileDoors doors;
    private final Links links;
    private final BlockingRequests workers = new BlockingRequests();

    FileEndpoint(Tools tools) {
        doors = new FileDoors(tools.gate(), tools.sandboxes());
        links = tools.links();
    }

    /** {@code bearer} says who has come, and for which of their sandboxes. */
    void mount(Router router, BiFunction<RoutingContext, SandboxName, Bearer> bearer) {
        router.route(PATH + "*").handler(http -> {
            // The normalised path has been decoded in part, and would be decoded twice.
            String sent = http.request().path();
            if (!sent.startsWith(PATH)) {
                throw new HttpRefusal(404, "A file is at " + PATH + "SANDBOX/PATH.");
            }
            FileAddress address = FileAddress.parse(sent.substring(PATH.length()));
            Bearer who = bearer.apply(http, address.sandbox());
            if (isRead(http) && http.queryParams().contains("list")) {
                list(http, who, address.path());
            } else if (isRead(http)) {
                download(http, who, address.path());
            } else if (!http.request().method().equals(HttpMethod.PUT)) {
                throw notAllowed(http, "GET, HEAD, PUT");
            } else if (sent.endsWith("/")) {
                makeFolder(http, who, address.path());
            } else {
                upload(http, who, address.path(), permissions(http), () -> {});
            }
        });
    }

    void mountLinks(Router router) {
        router.route(Links.PATH + ":key").handler(http -> {
            Link link = links.fileLink(http.pathParam("key"))
                    .orElseThrow(
                            () -> new HttpRefusal(404, "This link has expired or has been used. Ask for a new one."));
            if (link.kind() == SandboxAction.DOWNLOAD_LINK) {
                if (!isRead(http)) {
                    throw notAllowed(http, "GET, HEAD");
                }
                download(http, link.bearer(), link.path());
            } else if (http.request().method().equals(HttpMethod.PUT)) {
                upload(http, link.bearer(), link.path(), 0, () -> links.end(link));
            } else if (!isRead(http)) {
                throw notAllowed(http, "GET, HEAD, PUT");
            } else if (http.queryParams().contains("about")) {
                HttpReplies.json(
                        http,
                        200,
                        Map.of(
                                "path",
                                link.path().toString(),
                                "expires",
                                link.expires().toString()));
            } else {
                ConsolePage.send(http, "upload.html");
            }
        });
    }

    private static boolean isRead(RoutingContext http) {
        return List.of(HttpMethod.GET, HttpMethod.HEAD).contains(http.request().method());
    }

    private static HttpRefusal notAllowed(RoutingContext http, String methods) {
        http.response().putHeader("Allow", methods);
        return new HttpRefusal(405, "This address takes only " + methods + ".");
    }

    private void download(RoutingContext http, Bearer bearer, GuestPath path) {
        DownloadResponse response = new DownloadResponse(http, path);
        HttpReplies.dropBody(http);
        workers.run(
                http,
                bearer,
                () -> {
                    doors.download(bearer, path, response);
                    return response;
                },
                DownloadResponse::end);
    }

    private void list(RoutingContext http, Bearer bearer, GuestPath path) {
        String offset = QueryParameters.single(http, "offset");
        if (!offset.matches("[0-9]{0,9}")) {
            throw new HttpRefusal(400, "offset takes a number of entries.");
        }
        workers.run(
                http,
                bearer,
                () -> doors.list(bearer, path, offset.isEmpty() ? 0 : Long.parseLong(offset))
                        .orElseThrow(() ->
                                new Fault(Fault.Code.INVALID_ARGUMENT, "That is a file. Only a folder can be listed.")),
                listing -> HttpReplies.json(
                        http,
                        200,
                        Map.of(
                                "total",
                                listing.total(),
                                "entries",
                                listing.entries().stream()
                                        .map(FileEndpoint::fields)
                                        .toList())));
    }

    private static Map<String, Object> fields(GuestFiles.Entry entry) {
        return Map.of("name", entry.name(), "folder", entry.isFolder(), "size", entry.size());
    }

    private static int permissions(RoutingContext http) {
        String mode = QueryParameters.single(http, "mode");
        if (!mode.matches("(0?[1-7][0-7]{2})?")) {
            throw new HttpRefusal(400, "mode takes three octal digits, as in 755.");
        }
        return mode.isEmpty() ? 0 : Integer.parseInt(mode, 8);
    }

    private void upload(RoutingContext http, Bearer bearer, GuestPath path, int permissions, Runnable whenStored) {
        // Either would have a part of the file, or its packed form, stored as all of it.
        if (http.request().headers().contains("Content-Range")
                || !Set.of("", "identity").contains(AccessFilter.single(http.request(), "Content-Encoding"))) {
            throw new HttpRefusal(400, "Send the whole file as it is, without Content-Range or Content-Encoding.");
        }
        InputStream content = BlockingInput.ofBody(http);
        workers.run(
                http,
                bearer,
                () -> {
                    long size = doors.upload(bearer, path, content, permissions);
                    whenStored.run();
                    return size;
                },
                size -> HttpReplies.json(http, 200, Map.of("path", path.toString(), "size", size)));
    }

    private void makeFolder(RoutingContext http, Bearer bearer, GuestPath path) {
        InputStream content = BlockingInput.ofBody(http);
        workers.run(
                http,
                bearer,
                () -> {
                    if (content.read() >= 0) {
                        throw new Fault(
                                Fault.Code.INVALID_ARGUMENT,
                                "The path ends in a slash, so it names a folder. Give the path of a file.");
                    }
                    doors.makeFolder(bearer, path);
                    return path.toString();
                },
                made -> HttpReplies.json(http, 200, Map.of("path", made)));
    }
}
