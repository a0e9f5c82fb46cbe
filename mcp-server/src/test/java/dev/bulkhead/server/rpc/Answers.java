package dev.bulkhead.server.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** All that the server sends in answer to one message. */
final class Answers implements Responder {
    /** With the server's requests. */
    final BlockingQueue<JsonNode> notifications = new LinkedBlockingQueue<>();

    final CompletableFuture<JsonNode> end = new CompletableFuture<>();

    static Answers to(ClientSession clientSession, String message) {
        Answers answers = new Answers();
        clientSession.receive(JsonRpcCodec.parse(message.getBytes(UTF_8)), answers);
        return answers;
    }

    @Override
    public void notification(Object message) {
        send(message);
    }

    @Override
    public boolean send(Object message) {
        return notifications.add(JsonRpcCodec.MAPPER.valueToTree(message));
    }

    @Override
    public void reply(Object message) {
        end.complete(JsonRpcCodec.MAPPER.valueToTree(message));
    }

    @Override
    public void accepted() {
        end.complete(TextNode.valueOf("accepted"));
    }

    @Override
    public void cancelled() {
        end.complete(TextNode.valueOf("cancelled"));
    }
}
