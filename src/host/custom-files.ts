import { HostError, messageOf } from "../base/errors.js";
import { shortPath } from "../base/places.js";
import { within } from "../base/waiting.js";
import { couldBegin, sanitize } from "../catalog/ids.js";
import type { CustomTool } from "../custom/definition.js";
import type { ToolFile } from "../custom/files.js";
import type { Snapshot } from "./snapshot.js";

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

  constructor(private readonly snapshot: Snapshot) {}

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
    const { places, options, config } = this.snapshot;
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
      const limit = options.timeoutMs ?? config.settings.timeout?.startup ?? 30_000;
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
