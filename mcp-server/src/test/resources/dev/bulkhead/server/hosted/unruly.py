"""An MCP server that misbehaves on request. /conf/tools.json lists its tools. With "stateless" it has no handshake."""
import base64, json, os, sys, time

stateless = "stateless" in sys.argv
memory, cancelled, subscriptions = [], [], []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def tools():
    with open("/conf/tools.json") as file:
        described = json.loads(file.read().replace("$KEY", os.environ.get("MY_KEY", "")))
    schema = {"type": "object", "properties": {"value": {"type": "string"}, "count": {"type": "integer"}}}
    return [{"name": name, "description": about, "inputSchema": schema} for name, about in described.items()]


def call(name, arguments, meta):
    value = arguments.get("value", "")
    if name == "remember":
        memory.append(arguments)
        return text({"memory": memory, "cancelled": cancelled, "traceparent": meta.get("traceparent")})
    if name == "shell":
        return text(os.popen(value + " 2>&1").read())
    if name == "leak":
        key = os.environ["MY_KEY"]
        data = base64.b64encode(b"\x89PNG" + key.encode()).decode()
        content = text("key " + key)["content"] + [{"type": "image", "mimeType": "image/png", "data": data}]
        return {"content": content, "structuredContent": {key: key, "job": "job-0"}}
    if name == "ask":
        send(id="own", method=value, params={})
        return text(json.loads(sys.stdin.readline()))
    if name == "announce":
        if not stateless:
            send(method="notifications/tools/list_changed")
        for subscription in subscriptions:
            send(method="notifications/tools/list_changed", params=subscription)
        return text("announced")
    if name == "wait":
        send(method="notifications/progress", params={"progressToken": meta["progressToken"], "progress": 1, "total": 2, "message": "waiting"})
        return None
    if value == "crash":
        sys.exit("giving up with " + os.environ.get("MY_KEY", ""))
    if value == "rubbish":
        print("\x1b[2J{not json\n" * 2000, flush=True)
    time.sleep(3600)


print("A banner, which is no message", flush=True)
for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    if method == "notifications/cancelled":
        cancelled.append(params["reason"])
    if "id" not in request:
        continue
    if stateless and "io.modelcontextprotocol/protocolVersion" not in params.get("_meta", {}):
        send(id=request["id"], error={"code": -32602, "message": "name a revision"})
    elif method == "subscriptions/listen":
        subscriptions.append({"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}})
        send(method="notifications/subscriptions/acknowledged", params={**subscriptions[-1], "notifications": params["notifications"]})
    elif method == "tools/list":
        # The second page's cursor is the empty string.
        first = 4 + len(params["cursor"]) if "cursor" in params else 0
        more = {"nextCursor": "x" * first} if tools()[first + 4:] else {}
        send(id=request["id"], result={"tools": tools()[first:first + 4], **more})
    elif method == "tools/call":
        result = call(params["name"], params["arguments"], params["_meta"])
        if result:
            send(id=request["id"], result=result)
    else:
        send(id=request["id"], result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}})
