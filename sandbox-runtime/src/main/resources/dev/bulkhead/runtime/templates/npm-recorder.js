// Preloaded into npm while the template is built, this adds what npm loads to the file that npm-cache.js reads.
// Bytecode is taken at the end, so that it has each function that ran.
'use strict';

const fs = require('fs');
const Module = require('module');
const { FILE, HEADER_BYTES, cache, run, runtime, scripts, stampOf } = require('/usr/lib/bulkhead/node/npm-cache.js');

const isDebians = (filename) => filename.startsWith('/usr/share/');

const resolve = Module._resolveFilename;
Module._resolveFilename = function (request, parent, isMain, options) {
  const filename = resolve.apply(this, arguments);
  if (parent && !options && isDebians(filename)) {
    (cache.resolved[parent.path] ??= {})[request] = filename;
  }
  return filename;
};

const compile = Module.prototype._compile;
Module.prototype._compile = function (text, filename, format) {
  // A Script has no loader for ES modules.
  if (format === 'module' || !isDebians(filename) || /\bimport\s*\(|^(import|export) /m.test(text)) {
    return compile.apply(this, arguments);
  }
  return run(this, { source: Module.wrap(text.replace(/^#!/, '//')) });
};

process.on('exit', () => {
  const modules = new Map(Object.keys(cache.modules).map((filename) => [filename, cache.load(filename)]));
  for (const [filename, { source, script }] of scripts) {
    modules.set(filename, { source, bytecode: script.createCachedData() });
  }
  const index = { runtime, modules: {}, resolved: cache.resolved };
  const parts = [];
  let offset = 0;
  for (const [filename, { source, bytecode }] of modules) {
    const text = Buffer.from(source);
    index.modules[filename] = [stampOf(filename), offset, text.length, bytecode.length];
    parts.push(text, bytecode);
    offset += text.length + bytecode.length;
  }
  const json = Buffer.from(JSON.stringify(index));
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32LE(json.length);
  fs.writeFileSync(FILE, Buffer.concat([header, json, ...parts]));
});
