// What Node has done by the time that its startup snapshot is taken. See node-launcher.sh.
'use strict';

const { setFlagsFromString, startupSnapshot } = require('v8');

// An emulator has to translate the optimising compiler and all that it writes, so only code that stays hot is given
// to it. V8 takes bytecode only under the flags that it was made with, so they are set here as well as at each start.
const V8_FLAGS = '--interrupt-budget=1000000';
setFlagsFromString(V8_FLAGS);

// Nearly every program loads these, if only to write to its standard output.
for (const name of ['fs/promises', 'net', 'os', 'stream', 'string_decoder']) {
  require(name);
}

// A program sees itself started as /usr/bin/node with its caller's variables, and starts its children in the same way.
startupSnapshot.addDeserializeCallback(() => {
  setFlagsFromString(V8_FLAGS);
  delete process.env.NODE_OPTIONS;
  process.execPath = process.argv[0] = '/usr/bin/node';
});
