package main

import "syscall"

// What differs with the architecture and is missing from package syscall. Calls from 424 on have the same
// number everywhere. The agent does not compile for an architecture that has no file like this one.
const (
	// auditArchitecture is how seccomp names it.
	auditArchitecture = 0xc000003e

	sysOpenByHandleAt = 304
	sysSyncfs         = 306
	sysSetns          = 308
	sysProcessVMRead  = 310
	sysFinitModule    = 313
	sysSeccomp        = 317
	sysMemfdCreate    = 319
	sysKexecFileLoad  = 320
	sysBpf            = 321
	sysUserfaultfd    = 323
)

// ownRefusedCalls are the refusedCalls that not every architecture has.
var ownRefusedCalls = []uint32{syscall.SYS_MODIFY_LDT, syscall.SYS_IOPL, syscall.SYS_IOPERM, syscall.SYS_USELIB}
