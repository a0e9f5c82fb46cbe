// A shell in the sandbox that the address names. A message is a kind, a length in four bytes, and that many bytes.
import { key } from "./api.js";

const [KEYS, SIZE, OUTPUT, NOTE, EXIT] = [0, 1, 2, 3, 4];
const HEAD = 5;
const LONGEST_MESSAGE = 16_384;
const SCROLLBAR = 16;

const terminal = new Terminal({ rendererType: "dom", fontFamily: "monospace", fontSize: 14, screenReaderMode: true });
const address = `${location.origin.replace("http", "ws")}/v1/shell/${encodeURIComponent(decodeURIComponent(location.hash.slice(1)))}`;
const socket = new WebSocket(address, ["bulkhead-shell", `bearer.${key()}`]);
socket.binaryType = "arraybuffer";

function send(kind, text) {
  const bytes = new TextEncoder().encode(text);
  for (let at = 0; at < bytes.length && socket.readyState === WebSocket.OPEN; at += LONGEST_MESSAGE) {
    const part = bytes.subarray(at, at + LONGEST_MESSAGE);
    const message = new Uint8Array([kind, 0, 0, 0, 0, ...part]);
    new DataView(message.buffer).setUint32(1, part.length);
    socket.send(message);
  }
}

function fit() {
  const { width, height } = document.getElementById("cell").getBoundingClientRect();
  terminal.resize(Math.max(2, Math.floor((innerWidth - SCROLLBAR) / (width / 10))), Math.max(1, Math.floor(innerHeight / Math.ceil(height))));
  send(SIZE, `${terminal.cols} ${terminal.rows}`);
}

const say = (text) => terminal.write(`\r\n[${text.replace(/\p{Cc}/gu, " ")}]\r\n`);

socket.onopen = fit;
socket.onclose = () => say("The connection is closed.");
socket.onmessage = ({ data }) => {
  const kind = new DataView(data).getUint8(0);
  const content = new Uint8Array(data, HEAD);
  if (kind === OUTPUT) {
    terminal.write(content);
  } else {
    const text = new TextDecoder().decode(content);
    say(kind === EXIT ? `The shell ended with ${text}.` : kind === NOTE ? text : `Failed: ${text}`);
  }
};
terminal.open(document.getElementById("screen"));
// Tab belongs to the shell, so this is the keyboard's way out of the frame.
terminal.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey));
terminal.onData((keys) => send(KEYS, keys));
terminal.focus();
addEventListener("resize", fit);
