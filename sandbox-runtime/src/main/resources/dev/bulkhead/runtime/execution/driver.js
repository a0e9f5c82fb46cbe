// A Node that stays. It reads one JSON request to a line, and ends each reply with a zero byte.
'use strict';
const fs = require('fs');
const inspector = require('inspector');
const Module = require('module');
const net = require('net');
const util = require('util');
const vm = require('vm');

const { O_RDONLY, O_NONBLOCK } = fs.constants;
const REPLIES = 4;
const REMOVED = ' (deleted)'; // what /proc puts after the path of a folder that is gone
const AsyncFunction = (async () => {}).constructor;

// Descriptor 0 is for the code's own input, so requests are read from a second opening of its pipe.
const requests = new net.Socket({ fd: fs.openSync('/proc/self/fd/0', O_RDONLY | O_NONBLOCK), writable: false });
const session = new inspector.Session();
const write = { out: process.stdout.write.bind(process.stdout), err: process.stderr.write.bind(process.stderr) };
const exitProcess = process.exit.bind(process);
const handOver = Symbol.for('bulkhead.handOver');
let calls = 0;
let stdin;
let finishCall = null;
let goneFolder;
// While a cell of a context runs: what its reply is to hold, and the variables that it has replaced.
let cell;

class Exit {
  constructor(code) {
    this.code = code;
  }
}

// The inspector evaluates as a browser's console does: await works at the top, and let can be repeated.
function evaluate(source, done) {
  const expression = `${withImportFunction(source)}\n//# sourceURL=call-${calls}`;
  session.post('Runtime.evaluate', { expression, replMode: true, awaitPromise: true, objectGroup: 'call' }, (error, reply) => {
    if (error) {
      return done(true, new Exit(130));
    }
    const details = reply.exceptionDetails;
    if (/^SyntaxError: Cannot use import statement/.test(details?.exception?.description) && withDynamicImports(source) !== source) {
      return evaluate(withDynamicImports(source), done);
    }
    done(Boolean(details), valueOf(details ? details.exception : reply.result), details);
  });
}

function valueOf(remote) {
  let value;
  globalThis[handOver] = (given) => (value = given);
  const { objectId, unserializableValue } = remote;
  if (objectId) {
    const functionDeclaration = 'function (given) { globalThis[Symbol.for("bulkhead.handOver")](given) }';
    session.post('Runtime.callFunctionOn', { objectId, functionDeclaration, arguments: [{ objectId }] });
    return value;
  }
  return unserializableValue ? (0, eval)(unserializableValue) : remote.value;
}

// A script cannot hold import statements, so they become import() calls.
function withDynamicImports(source) {
  const statement = /(?<=^|;)[ \t]*import\s+(?:([\w$*{][^;'"]*?)\s*from\s*)?(['"][^'"\n]+['"])[ \t]*;?/gm;
  return source.replace(statement, (whole, names = '', from) => {
    const module = `await import(${from})`;
    const first = names.match(/^[\w$]+/);
    const all = names.match(/\*\s*as\s+([\w$]+)/);
    const some = names.match(/\{[^}]*\}/);
    const parts = [
      first && `${first[0]} = (${module}).default`,
      all && `${all[1]} = ${module}`,
      some && `${some[0].replace(/\s+as\s+/g, ': ').replace(/\n/g, ' ')} = ${module}`,
    ].filter(Boolean);
    return (parts.length ? `const ${parts.join(', ')};` : `void ${module};`) + '\n'.repeat(whole.split('\n').length - 1);
  });
}

// What the inspector runs belongs to no module and cannot use import(), so it calls a function of one that
// can. An occurrence is code, and not part of a string or a comment, if spoiling it spoils the syntax.
function withImportFunction(source) {
  const compiles = (text) => {
    try {
      return Boolean(new AsyncFunction(text));
    } catch {
      return false;
    }
  };
  return source.replace(/(?<![\w$.])import(?=\s*\()/g, (word, at) =>
    compiles(`${source.slice(0, at)}@${source.slice(at)}`) || !compiles(source) ? word : '$mport',
  );
}

function loadModulesFrom(folder) {
  const here = new Module(`${folder}/call.js`);
  here._compile('exports.load = (name, options) => import(name, options)', here.id);
  globalThis.$mport = here.exports.load;
  globalThis.require = Module.createRequire(here.id);
}

// Node remembers for good that a package.json was missing, and would not see the package once it is
// installed. So it is not asked about folders that lack the package.
function forgetMissingPackages() {
  const find = Module._findPath;
  Module._findPath = (request, folders, ...rest) => {
    const name = /^(@[^/]+\/)?[^./][^/]*/.exec(request)?.[0];
    const has = (folder) => ['', '.js', '.json', '.node'].some((end) => fs.existsSync(`${folder}/${name}${end}`));
    return find(request, name ? folders?.filter(has) : folders, ...rest);
  };
}

// Leaves out the frames below the user's code.
function describe(error, details) {
  const lines = (util.types.isNativeError(error) ? util.inspect(error) : `Uncaught ${util.inspect(error)}`).split('\n');
  const isFrame = (line) => /^\s+at /.test(line);
  const lastOwn = lines.findLastIndex((line) => isFrame(line) && /\bcall-\d+:/.test(line));
  const kept = lines.flatMap((line, i) => (i <= lastOwn || !isFrame(line) ? [line] : line.endsWith(' {') ? ['{'] : []));
  const place = lastOwn < 0 && details && error instanceof SyntaxError ? [`    at call-${calls}:${details.lineNumber + 1}`] : [];
  return [...kept, ...place].join('\n') + '\n';
}

function fail(error, details) {
  if (cell && !(error instanceof Exit)) {
    const isError = util.types.isNativeError(error);
    const [name, value] = isError ? [error.name, error.message] : ['Error', util.inspect(error)];
    cell.reply.error = { name: String(name), value: String(value), traceback: describe(error, details) };
  } else if (!(error instanceof Exit)) {
    write.err(describe(error, details));
  }
  finishCall?.(error instanceof Exit ? error.code : 1);
}

const intervals = new Set();
function watchIntervals() {
  const start = globalThis.setInterval;
  globalThis.setInterval = (...given) => {
    const timer = start(...given);
    intervals.add(timer);
    return timer;
  };
}

// What keeps a script's process alive, such as a timer or a read, keeps a call going. Servers and
// repeating timers do not, since they are meant to last.
function pendingWork() {
  intervals.forEach((timer) => (timer._destroyed || !timer.hasRef()) && intervals.delete(timer));
  return process.getActiveResourcesInfo().filter((kind) => /Req|Timeout|Immediate|ProcessWrap/.test(kind)).length - intervals.size;
}

// A path that is too long, or is not UTF-8, cannot be given to chdir.
function workingFolder() {
  try {
    const link = fs.readlinkSync('/proc/self/cwd');
    return link.includes('\ufffd') && !link.endsWith(REMOVED) ? '.' : link;
  } catch {
    return '.';
  }
}

// Returns the working folder's path if it is gone. A folder that has taken its place is entered.
function enterAgain() {
  const link = workingFolder();
  const path = link.endsWith(REMOVED) && !fs.existsSync(link) ? link.slice(0, -REMOVED.length) : link;
  try {
    process.chdir(path);
  } catch (error) {
    return error.code === 'EACCES' ? undefined : path;
  }
  return undefined;
}

// Code whose folder is gone has run in none, so that its relative paths hit nothing before the caller knows.
function leaveGoneFolder() {
  if (!goneFolder) {
    return {};
  }
  if (enterAgain() && fs.existsSync('/workspace/.')) {
    process.chdir('/workspace');
  }
  const told = { goneFolder, nextFolder: workingFolder() };
  goneFolder = undefined;
  return told;
}

// As with Node's own standard input, one that is paused does not keep the process alive.
function openKeyboard() {
  const keyboard = new (require('tty').ReadStream)(0);
  return keyboard.on('pause', () => keyboard.unref()).on('resume', () => keyboard.ref());
}

function prepare(request) {
  stdin?.destroy();
  stdin = undefined;
  try {
    fs.closeSync(0);
  } catch {
    // The code has closed it.
  }
  fs.openSync(request.stdin, O_RDONLY); // the lowest free descriptor is 0
  Object.assign(process.env, request.env);
  request.unset.forEach((name) => delete process.env[name]);
  if (request.cell) {
    cell = { reply: {}, before: Object.keys(request.cell).map((name) => [name, process.env[name]]) };
    Object.assign(process.env, request.cell);
  }
  if (request.cwd) {
    process.chdir(request.cwd);
  } else {
    goneFolder = enterAgain();
  }
  loadModulesFrom(goneFolder ?? process.cwd());
  process.exitCode = undefined;
}

function resultOf(value) {
  const result = { text: typeof value === 'string' ? value : util.inspect(value), is_main_result: true };
  try {
    const isData = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
    return isData ? { ...result, json: JSON.parse(JSON.stringify(value)) } : result;
  } catch {
    return result; // It holds itself, or a BigInt.
  }
}

function endCell() {
  const ended = cell;
  cell = undefined;
  ended?.before.forEach(([name, value]) => (value === undefined ? delete process.env[name] : (process.env[name] = value)));
  return ended?.reply;
}

function reply(code) {
  session.post('Runtime.releaseObjectGroup', { objectGroup: 'call' });
  fs.writeSync(REPLIES, `${JSON.stringify({ code, ...endCell(), ...leaveGoneFolder() })}\0`);
}

function serve(request) {
  const call = ++calls;
  const before = pendingWork();
  const current = () => finishCall && call === calls;
  finishCall = (code) => {
    finishCall = null;
    if (request.last) {
      exitProcess(code);
    }
    reply(code);
  };
  const settle = () => {
    if (!current()) {
      return;
    }
    if (request.last) {
      requests.unref(); // it now ends as a script does, when nothing is left to wait for
    } else if (pendingWork() > before || (stdin?.readableFlowing && !stdin.readableEnded)) {
      setTimeout(settle, 5).unref();
    } else {
      finishCall(process.exitCode ?? 0);
    }
  };
  const show = (value) => {
    if (value !== undefined && current() && cell) {
      cell.reply.results = [resultOf(value)];
    } else if (value !== undefined && current()) {
      write.out(`${util.inspect(value)}\n`);
    }
    setTimeout(settle, 0).unref();
  };
  const done = (threw, value, details) => {
    if (!current()) {
      return;
    }
    if (threw) {
      fail(value, details);
    } else if (util.types.isPromise(value)) {
      value.then(show, (error) => current() && fail(error));
    } else {
      show(value);
    }
  };
  globalThis[handOver] = () => evaluate(request.code, done);
  try {
    prepare(request);
    // Only a script that vm runs can be stopped in the middle of a loop.
    vm.runInThisContext('globalThis[Symbol.for("bulkhead.handOver")]()', { breakOnSigint: true });
  } catch (error) {
    if (current()) {
      fail(error.code === 'ERR_SCRIPT_EXECUTION_INTERRUPTED' ? new Exit(130) : error);
    }
  }
}

session.connect();
watchIntervals();
forgetMissingPackages();
process.chdir('/workspace');
process.on('SIGINT', () => finishCall?.(130));
process.on('uncaughtException', (error) => fail(error));
process.exit = (code) => {
  throw new Exit(Number(code ?? process.exitCode ?? 0) & 0xff);
};
Object.defineProperty(process, 'stdin', {
  configurable: true,
  get: () => (stdin ??= process.stdout.isTTY ? openKeyboard() : fs.createReadStream(null, { fd: 0, autoClose: false })),
});

let unread = '';
requests.setEncoding('utf8').on('data', (text) => {
  unread += text;
  if (text.endsWith('\n')) {
    const request = JSON.parse(unread);
    unread = '';
    if ('code' in request) {
      serve(request);
    } else {
      reply(0);
    }
  }
});
