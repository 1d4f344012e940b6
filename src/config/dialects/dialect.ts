import type { Places } from "../../base/places.js";
import type { Document, SyntaxFault } from "../document.js";
import type { Excerpts } from "../excerpt.js";
import type { JsonPath, Layer, Scope } from "../model.js";
import type { Draft } from "./draft.js";
import type { HostFile, OpenFile } from "./host-file.js";

/** A map of servers within a file. */
export interface Section {
  path: JsonPath;
  scope: Scope;
}

export interface ReadSection extends OpenFile {
  layer: Layer;
}

/** What one host does differently from the common `{"mcpServers": {NAME: {command, args, env}}}`. */
export interface Dialect {
  root: string;
  parse?(text: string, file: HostFile): Document | SyntaxFault;
  /** A quicker way to read a file, where there is one. */
  skim?(file: HostFile, places: Places, excerpts?: Excerpts): Document | undefined;
  /** Maps of servers besides the one at `root`. */
  moreSections?(file: OpenFile, places: Places): Section[];
  /** Our spelling of `${body}`, or undefined where the host leaves it as text. */
  variable?(body: string, draft: Draft, path: string[]): string | undefined;
  /** `$NAME` is a variable too. */
  hasBareVariables?: boolean;
  /** A higher file's entry adds to a lower one key by key, where most hosts replace it. */
  mergesEntries?: boolean;
  /** Turns the host's own fields into ours. Those that it leaves are named as ignored. */
  adapt?(draft: Draft): void;
  /** Applies the switches and rules that stand outside the entries. */
  finish?(sections: ReadSection[], places: Places): void;
}
