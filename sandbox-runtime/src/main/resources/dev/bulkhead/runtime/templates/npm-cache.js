// Loads npm's several hundred modules from one file, with their bytecode and with what each `require` resolves to.
// Node has such a compile cache only from version 22. A module whose file has changed is loaded in the usual way.
//
// The file, which npm-recorder.js writes, holds the length of an index, the index as JSON, and then each module's
// source and bytecode.
'use strict';

const fs = require('fs');
const Module = require('module');
const { dirname } = require('path');
const { Script } = require('vm');

const FILE = `${__dirname}/npm-cache`;
const HEADER_BYTES = 4;

function stampOf(filename) {
  const stat = fs.statSync(filename, { throwIfNoEntry: false });
  return stat && `${stat.size} ${Math.floor(stat.mtimeMs / 1000)}`;
}

/** Bytecode fits only the build of Node that made it. */
const runtime = `${process.version} ${process.config.variables.node_shared} ${stampOf(`${__dirname}/library`)}`;

/** The source and the script of each module that has run, by its file's name. */
const scripts = new Map();

function open() {
  const descriptor = fs.openSync(FILE);
  const read = (position, length) => {
    const bytes = Buffer.allocUnsafeSlow(length);
    fs.readSync(descriptor, bytes, 0, length, position);
    return bytes;
  };
  const indexBytes = read(0, HEADER_BYTES).readUInt32LE();
  const index = JSON.parse(read(HEADER_BYTES, indexBytes).toString());
  const load = (filename) => {
    const [, offset, sourceBytes, bytecodeBytes] = index.modules[filename];
    const bytes = read(HEADER_BYTES + indexBytes + offset, sourceBytes + bytecodeBytes);
    return { source: bytes.toString('utf8', 0, sourceBytes), bytecode: bytes.subarray(sourceBytes) };
  };
  return { ...index, load };
}

function run(module, { source, bytecode }) {
  const { exports, filename } = module;
  const script = new Script(source, { filename, cachedData: bytecode });
  scripts.set(filename, { source, script });
  const require = (request) => module.require(request);
  require.resolve = (request, options) => Module._resolveFilename(request, module, false, options);
  Object.assign(require, { main: process.mainModule, cache: Module._cache, extensions: Module._extensions });
  script.runInThisContext().call(exports, exports, require, module, filename, dirname(filename));
}

function use(cache) {
  const current = new Map();
  const isCurrent = (filename) => {
    if (!current.has(filename)) {
      current.set(filename, filename in cache.modules && cache.modules[filename][0] === stampOf(filename));
    }
    return current.get(filename);
  };

  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, parent, isMain, options) {
    const known = options ? undefined : cache.resolved[parent?.path]?.[request];
    return typeof known === 'string' && isCurrent(known) ? known : resolve.apply(this, arguments);
  };

  const loadScript = Module._extensions['.js'];
  Module._extensions['.js'] = function (module, filename) {
    return isCurrent(filename) ? run(module, cache.load(filename)) : loadScript.apply(this, arguments);
  };
}

const cache = fs.existsSync(FILE) ? open() : { modules: {}, resolved: {} };
if (cache.runtime === runtime) {
  use(cache);
}

module.exports = { FILE, HEADER_BYTES, cache, run, runtime, scripts, stampOf };
