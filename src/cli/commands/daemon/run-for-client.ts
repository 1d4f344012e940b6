import { NeedsOwnProcess } from "../../../base/errors.js";
import type { Shared } from "../../../daemon/server.js";
import type { Wire } from "../../../daemon/wire.js";
import type { DaemonServices } from "../../context.js";
import type { Program } from "../../definitions/spec.js";
import type { Errand, ForwardedCommand, FromDaemon, ToDaemon } from "../../forward.js";
import type { Io } from "../../io.js";

/** A command that has stopped reading loses traffic and progress past this, and never its result. */
const MOST_UNREAD_BYTES = 16 * 1024 * 1024;

/** Runs a client's command inside the daemon, through the very code that a direct run uses. */
export async function serveForwarded(
  command: ForwardedCommand,
  wire: Wire<ToDaemon, FromDaemon>,
  { pool, keeper, excerpts }: Shared,
  program: Program,
): Promise<void> {
  const controller = new AbortController();
  let onDone: ((answer: unknown) => void) | undefined;
  let errands: Promise<unknown> = Promise.resolve();
  // One at a time: there is one terminal.
  const send = <T>(errand: Errand) => {
    errands = errands.then(
      () =>
        new Promise((resolve) => {
          onDone = resolve;
          wire.send(errand);
        }),
    );
    return errands as Promise<T>;
  };
  const listen = async () => {
    for (let message = await wire.next(); message && "done" in message; message = await wire.next())
      onDone?.(message.done ?? undefined);
    controller.abort();
  };
  void listen();

  const io: Io = {
    ...command,
    stdout: { ...command.stdout, write: (stdout) => wire.send({ stdout }) },
    stderr: {
      ...command.stderr,
      write: (stderr) => wire.socket.writableLength < MOST_UNREAD_BYTES && wire.send({ stderr }),
    },
    signal: controller.signal,
    readStdin: () => send({ readStdin: true }),
    ask: (ask) => send({ ask }),
  };
  const daemon: DaemonServices = {
    pool,
    excerpts,
    onHost: (places, options) => keeper.note(places, options),
    runForUser: (run) => send({ run }),
  };
  try {
    wire.send({ exit: await program.run(command.argv.slice(1), io, daemon) });
  } catch (error) {
    if (!(error instanceof NeedsOwnProcess)) throw error;
    wire.send({ decline: true });
  }
}
