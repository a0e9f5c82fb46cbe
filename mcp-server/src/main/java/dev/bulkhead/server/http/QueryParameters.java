package dev.bulkhead.server.http;

import io.vertx.ext.web.RoutingContext;
import java.util.List;

final class QueryParameters {
    private QueryParameters() {}

    /** Empty if it is not given. */
    static String single(RoutingContext http, String name) {
        List<String> values = http.queryParam(name);
        if (values.size() > 1) {
            throw new HttpRefusal(400, "Give " + name + " once.");
        }
        return values.isEmpty() ? "" : values.get(0);
    }
}
