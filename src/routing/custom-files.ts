import { HostError, messageOf } from "../base/errors.js";
import { shortPath } from "../base/places.js";
import { within } from "../base/waiting.js";
import { couldBegin, sanitize } from "../catalog/ids.js";
import type { Timeouts } from "../config/schema.js";
import { timeoutsOf } from "../connect/launch.js";
import type { CustomTool } from "../custom/definition.js";
import type { ToolFile, ToolFiles } from "../custom/files.js";
import type { ConfigView } from "./config-view.js";

export interface ToolFileOptions {
  timeoutMs?: number;
  /** Takes what tool files log. Without it, they log as any other code does. */
  onToolLog?: (text: string) => void;
  /** Told before a tool file runs in this process. */
  beforeToolFile?: () => void;
}

interface WithToolFiles extends ConfigView {
  readonly options: ToolFileOptions;
  readonly toolFiles: ToolFiles;
  isFilePending(file: ToolFile): boolean;
}

export interface FileFailure {
  file: ToolFile;
  /** Its path, as people are shown it. */
  name: string;
  status: "pending_approval" | "failed";
  error: HostError;
}

export interface CustomTools {
  tools: CustomTool[];
  failures: FileFailure[];
}

/** One snapshot's tool and plugin files. Each runs when first needed, and a project's only once it is approved. */
export class CustomFiles {
  private readonly loading = new Map<ToolFile, Promise<CustomTool[] | FileFailure>>();

  constructor(private readonly snapshot: WithToolFiles) {}

  /** The limits of a call to any of its tools. */
  get timeouts(): Required<Timeouts> {
    const { config, options } = this.snapshot;
    return timeoutsOf({ timeouts: config.settings.timeout, timeoutMs: options.timeoutMs });
  }

  stems(): string[] {
    return this.snapshot.toolFiles.files.flatMap(({ stem }) => (stem === undefined ? [] : sanitize(stem)));
  }

  hasPending(id: string | undefined): boolean {
    return this.couldHold(id).some((file) => !(file.code instanceof HostError) && this.snapshot.isFilePending(file));
  }

  async load(id: string | undefined): Promise<CustomTools> {
    const loaded = await Promise.all(
      this.couldHold(id).map((file) => {
        const loading = this.loading.get(file) ?? this.run(file);
        this.loading.set(file, loading);
        return loading;
      }),
    );
    return {
      tools: loaded.filter((outcome) => Array.isArray(outcome)).flat(),
      failures: loaded.filter((outcome) => "error" in outcome),
    };
  }

  couldHold(id: string | undefined): ToolFile[] {
    return this.snapshot.toolFiles.files.filter(
      ({ stem }) => id === undefined || stem === undefined || sanitize(stem) === id || couldBegin(stem, id),
    );
  }

  private async run(file: ToolFile): Promise<CustomTool[] | FileFailure> {
    const { places, options } = this.snapshot;
    const name = shortPath(file.path, places);
    const { code } = file;
    if (code instanceof HostError) return { file, name, status: "failed", error: code };
    if (this.snapshot.isFilePending(file)) {
      const error = new HostError("pending_approval", `The code in ${name} is not approved as it stands.`, {
        hint: "Run: mcp trust   (in CI, pass --trust)",
      });
      return { file, name, status: "pending_approval", error };
    }
    try {
      const { loadToolFile } = await import("../custom/load.js");
      options.beforeToolFile?.();
      const limit = this.timeouts.startup;
      return await within(limit, loadToolFile(file, code, places, options.onToolLog), () => {
        throw new Error(`it was still loading after ${limit} ms`);
      });
    } catch (cause) {
      const error = new HostError("config", `Cannot load ${name}: ${messageOf(cause)}`, {
        cause,
        hint: "Correct the file, or install what it imports.",
      });
      return { file, name, status: "failed", error };
    }
  }
}
