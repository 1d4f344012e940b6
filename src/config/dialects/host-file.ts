import type { Document } from "../document.js";
import type { Scope } from "../model.js";

export interface HostFile {
  path: string;
  scope: Scope;
  /** The workspace that a project's file belongs to. */
  folder?: string;
  /** It may forbid something, so it has to be understood. */
  holdsRules?: boolean;
  holdsServers?: boolean;
  /** It is an administrator's. */
  isReadOnly?: boolean;
}

export interface OpenFile extends HostFile {
  document: Document;
}
