package dev.bulkhead.server.stdio;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Wire;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StdioIT {
    private ServerProcess server;

    @BeforeEach
    void start(@TempDir Path state) throws IOException {
        server = ServerProcess.builder(state).fixtureTools().env("LC_ALL", "C").stdio();
        send(Wire.initialize("2025-11-25"));
    }

    @AfterEach
    void stop() {
        server.close();
    }

    private void send(String line) throws IOException {
        OutputStream stdin = server.process().getOutputStream();
        stdin.write((line + "\n").getBytes(UTF_8));
        stdin.flush();
    }

    @Test
    void stdoutCarriesOnlyJsonRpcInUtf8WhateverComesIn() throws Exception {
        server.stdout();
        send("not json");
        send(Wire.pingOfSize(1, JsonRpcCodec.MAX_MESSAGE_BYTES + 1));
        send(Wire.call(2, "test_logging_tool", ""));
        send(Wire.call(3, "echo", "snö ☃"));
        server.stdout().await("\"id\":2");
        server.stdout().await("\"id\":3");
        server.process().getOutputStream().close();

        assertThat(server.awaitExit()).isZero();
        assertThat(server.stdout().awaitEnd().lines())
                .hasSize(5)
                .allMatch(line -> line.startsWith("{\"jsonrpc\":\"2.0\","))
                .anyMatch(line -> line.contains("-32700"))
                .anyMatch(line -> line.contains("\"id\":1") && line.contains("larger than 32 MiB"))
                .anyMatch(line -> line.contains("snö ☃"));
        assertThat(server.stderr().awaitEnd()).contains("a stray print", "a logged warning");
    }

    @Test
    void theEndOfStdinCancelsCallsAndClosesTheToolbox() throws Exception {
        send(Wire.call(1, "wait", "work"));
        server.stderr().await("work started");

        server.process().getOutputStream().close();

        assertThat(server.awaitExit()).isZero();
        assertThat(server.stderr().awaitEnd())
                .containsSubsequence("work cancelled", "toolbox closed")
                .containsOnlyOnce("toolbox closed");
    }

    @Test
    void sigtermCancelsCallsAndClosesTheToolbox() throws Exception {
        send(Wire.call(1, "wait", "work"));
        server.stderr().await("work started");

        server.stop();

        assertThat(server.stderr().awaitEnd()).containsSubsequence("work cancelled", "toolbox closed");
    }
}
