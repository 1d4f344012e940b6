/** One thing that passed between us and a server. */
export interface Traffic {
  /** `http` is a request's method, address and status. */
  kind: "sent" | "received" | "http";
  text: string;
  /** The caller that it belongs to. `shared` is a handshake or a list. Absent when that cannot be told. */
  owner?: object | "shared";
}

/** Hears a channel's traffic, for `--verbose` and `debug`. */
export type Tap = (traffic: Traffic) => void;
