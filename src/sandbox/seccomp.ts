// The system calls that namespaces do not confine, as a classic BPF program for bubblewrap's --seccomp.
import { HostError } from "../base/errors.js";

interface Calls {
  architecture: number;
  socket: number;
  socketpair: number;
  keyring: number[];
  /** `clone` and `unshare`, whose first argument is their flags. */
  cloning: number[];
}

const CALLS: Partial<Record<string, Calls>> = {
  x64: { architecture: 0xc000003e, socket: 41, socketpair: 53, keyring: [248, 249, 250], cloning: [56, 272] },
  arm64: { architecture: 0xc00000b7, socket: 198, socketpair: 199, keyring: [217, 218, 219], cloning: [220, 97] },
};
/** Its flags are out of a filter's sight. Programs fall back on `clone`. */
const CLONE3 = 435;
const CLONE_NEWUSER = 0x10000000;
/** It can make sockets without the calls that are checked here. */
const IO_URING_SETUP = 425;
const X32_CALLS = 0x40000000;
const [AF_UNIX, AF_VSOCK] = [1, 40];
const [SOCK_STREAM, SOCK_SEQPACKET, TYPE_BITS] = [1, 5, 0xf];

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x45, 0x06];
const OFFSET = { call: 0, architecture: 4, first: 16, second: 24 };
const RESULTS = { allow: 0x7fff0000, refuse: 0x50000 | 13, absent: 0x50000 | 38 };

type Label = keyof typeof RESULTS | "pair" | "flags";
type Instruction = [code: number, value: number, ifTrue?: Label, ifFalse?: Label];

/** The kernel's keyring may hold our logins, and a vsock reaches the host of a virtual machine. */
export function seccompFilter({
  allowsUnixSockets,
  allowsUserNamespaces,
}: {
  allowsUnixSockets: boolean;
  allowsUserNamespaces: boolean;
}): Buffer {
  const calls = CALLS[process.arch];
  if (!calls) throw new HostError("unreachable", `No sandbox can be made on ${process.arch}, only on x64 and arm64.`);
  const head: Instruction[] = [
    [LOAD, OFFSET.architecture],
    [IF_EQUAL, calls.architecture, undefined, "absent"],
    [LOAD, OFFSET.call],
    [IF_AT_LEAST, X32_CALLS, "absent"],
    ...[...calls.keyring, IO_URING_SETUP].map((call): Instruction => [IF_EQUAL, call, "absent"]),
    [IF_EQUAL, CLONE3, allowsUserNamespaces ? "allow" : "absent"],
    ...calls.cloning.map((call): Instruction => [IF_EQUAL, call, allowsUserNamespaces ? "allow" : "flags"]),
    [IF_EQUAL, calls.socketpair, allowsUnixSockets ? "allow" : "pair"],
    [IF_EQUAL, calls.socket, undefined, "allow"],
    [LOAD, OFFSET.first],
    [IF_EQUAL, AF_VSOCK, "refuse"],
    [IF_EQUAL, AF_UNIX, allowsUnixSockets ? "allow" : "refuse", "allow"],
  ];
  // One of a pair of datagram sockets can still send to any address.
  const pair: Instruction[] = [
    [LOAD, OFFSET.second],
    [AND, TYPE_BITS],
    [IF_EQUAL, SOCK_STREAM, "allow"],
    [IF_EQUAL, SOCK_SEQPACKET, "allow", "refuse"],
  ];
  const flags: Instruction[] = [
    [LOAD, OFFSET.first],
    [IF_ANY_BIT, CLONE_NEWUSER, "refuse", "allow"],
  ];
  const checks = [...head, ...pair, ...flags];
  const program = [...checks, ...Object.values(RESULTS).map((result): Instruction => [RETURN, result])];
  const starts: Partial<Record<Label, number>> = { pair: head.length, flags: head.length + pair.length };
  const placeOf = (label: Label) => starts[label] ?? checks.length + Object.keys(RESULTS).indexOf(label);
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, value, ...jumps], at) => {
    bytes.writeUInt16LE(code, at * 8);
    jumps.forEach((label, side) => void bytes.writeUInt8(label ? placeOf(label) - at - 1 : 0, at * 8 + 2 + side));
    bytes.writeUInt32LE(value, at * 8 + 4);
  });
  return bytes;
}
