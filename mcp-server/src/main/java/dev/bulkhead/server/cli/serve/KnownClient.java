package dev.bulkhead.server.cli.serve;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.rpc.ServerInfo;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The MCP clients whose settings Bulkhead can write. */
public enum KnownClient {
    CLAUDE_CODE("claude-code", ".mcp.json in your project"),
    CLAUDE_DESKTOP("claude-desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)"),
    CURSOR("cursor", "~/.cursor/mcp.json, or .cursor/mcp.json in your project"),
    VSCODE("vscode", ".vscode/mcp.json in your project"),
    CODEX("codex", "~/.codex/config.toml");

    private static final String CODEX_TABLE = "[mcp_servers." + ServerInfo.NAME + "]\n";

    private final String id;
    final String settingsFile;

    KnownClient(String id, String settingsFile) {
        this.id = id;
        this.settingsFile = settingsFile;
    }

    public static KnownClient named(String id) {
        return Arrays.stream(values())
                .filter(client -> client.id.equals(id))
                .findFirst()
                .orElseThrow(() -> new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "There are no settings for '" + id + "'. The clients are: "
                                + Arrays.stream(values())
                                        .map(client -> client.id)
                                        .collect(joining(", ")) + "."));
    }

    public String overStdio(String command, List<String> arguments, ServerVariables variables) {
        if (this == CODEX) {
            // Codex waits 10 s by default, and the launcher may have to build first.
            return CODEX_TABLE + "command = " + quoted(command) + "\nargs = "
                    + array(arguments.stream())
                    + "\nenv_vars = "
                    + array(Stream.concat(variables.secrets().stream(), variables.settings().stream()))
                    + "\nstartup_timeout_sec = 120";
        }
        ObjectNode server = server("stdio").put("command", command);
        arguments.forEach(server.putArray("args")::add);
        environment(variables)
                .forEach((name, value) -> server.withObjectProperty("env").put(name, value));
        return document(server);
    }

    private Map<String, String> environment(ServerVariables variables) {
        Map<String, String> entries = new LinkedHashMap<>();
        switch (this) {
            // It passes on all of its own unless it is told not to. Without a default, an unset one stays as text.
            case CLAUDE_CODE -> variables.secrets().forEach(name -> entries.put(name, "${" + name + ":-}"));
            case CURSOR ->
                Stream.concat(variables.secrets().stream(), variables.values().keySet().stream())
                        .forEach(name -> entries.put(name, "${env:" + name + "}"));
            case CLAUDE_DESKTOP -> entries.putAll(variables.values());
            // VS Code passes on all of its own, and Codex has a list of names.
            case VSCODE, CODEX -> {}
        }
        return entries;
    }

    /** What the settings cannot do about the secrets' variables. */
    Optional<String> adviceOn(ServerVariables variables) {
        if (variables.secrets().isEmpty()) {
            return Optional.empty();
        }
        String names = String.join(", ", variables.secrets());
        return Optional.of(
                this == CLAUDE_DESKTOP
                        ? "Warning: Claude Desktop does not pass on " + names + ". Use from-file or from-command in the"
                                + " policy, or write the values into \"env\" yourself."
                        : "Start the client with these variables set: " + names + ".");
    }

    private static String array(Stream<String> items) {
        return items.map(KnownClient::quoted).collect(joining(", ", "[", "]"));
    }

    /** Without a token, the settings tell the client to read it from its own environment. */
    public String overHttp(String url, Optional<String> token) {
        requireHttp();
        if (this == CODEX) {
            return CODEX_TABLE + "url = " + quoted(url) + "\n"
                    + token.map(value -> "http_headers = { Authorization = " + quoted("Bearer " + value) + " }")
                            .orElse("bearer_token_env_var = " + quoted(ServerToken.VARIABLE));
        }
        String reference = (this == CLAUDE_CODE ? "${" : "${env:") + ServerToken.VARIABLE + "}";
        ObjectNode server = server("http").put("url", url);
        server.putObject("headers").put("Authorization", "Bearer " + token.orElse(reference));
        return document(server);
    }

    /** With no credential in its settings, a client follows the server's challenge to the provider. */
    String overOAuth(String url) {
        requireHttp();
        return this == CODEX
                ? CODEX_TABLE + "url = " + quoted(url)
                : document(server("http").put("url", url));
    }

    private void requireHttp() {
        if (this == CLAUDE_DESKTOP) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "Claude Desktop's settings file takes only stdio servers. Leave out --http and --url.");
        }
    }

    private ObjectNode server(String type) {
        ObjectNode server = JsonNodeFactory.instance.objectNode();
        return this == CLAUDE_CODE || this == VSCODE ? server.put("type", type) : server;
    }

    private String document(ObjectNode server) {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        document.putObject(this == VSCODE ? "servers" : "mcpServers").set(ServerInfo.NAME, server);
        return document.toPrettyString();
    }

    // A JSON string is also a TOML basic string.
    private static String quoted(String text) {
        return TextNode.valueOf(text).toString();
    }
}
