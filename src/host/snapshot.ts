import { HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { didYouMean } from "../base/suggest.js";
import { type LockedServer, type LockedServers, lockPathBeside, lockPathOf, readLock } from "../catalog/lock-file.js";
import { assertUsable, type ConfigOptions, describeProblem, loadConfig } from "../config/load.js";
import { type Config, definitionOf, type ServerEntry } from "../config/model.js";
import { type Launch, prepareLaunch } from "../connect/launch.js";
import { findToolFiles, type ToolFile, type ToolFiles } from "../custom/files.js";
import { Policy } from "../permission/policy.js";
import type { ConfigView } from "../routing/config-view.js";
import { admit } from "../trust/admit.js";
import { type Approvable, Approvals } from "../trust/approvals.js";
import { fileItem, folderItem, rulesItem, serverItem } from "../trust/items.js";

export interface SnapshotOptions extends ConfigOptions {
  /** Approve the project's config and folder for this run. */
  trust?: boolean;
  agent?: string;
  timeoutMs?: number;
  /** Takes what tool files log. Without it, they log as any other code does. */
  onToolLog?: (text: string) => void;
  /** Told before a tool file runs in this process. */
  beforeToolFile?: () => void;
  /** The last word on how a server is started. It may throw why it must not be. */
  adjustLaunch?: (launch: Launch, entry: ServerEntry) => Launch;
}

/** The config, approvals, policy and lock files as they stood at one moment. */
export class Snapshot implements ConfigView {
  readonly approvals: Approvals;
  readonly policy: Policy;
  readonly hasUnapprovedRules: boolean;
  private readonly locks = new Map<string, LockedServers | undefined>();
  private foundFiles: ToolFiles | undefined;

  private constructor(
    readonly places: Places,
    readonly config: Config,
    readonly options: SnapshotOptions,
  ) {
    this.approvals = new Approvals(places, options.trust || options.configFile !== undefined);
    const rules = rulesItem(config, places);
    this.hasUnapprovedRules = rules !== undefined && !this.approvals.has(rules);
    this.policy = new Policy(config.layers, { agent: options.agent, isProjectApproved: !this.hasUnapprovedRules });
  }

  static async take(places: Places, options: SnapshotOptions): Promise<Snapshot> {
    const config = await loadConfig(places, options);
    assertUsable(config, places);
    return new Snapshot(places, config, options);
  }

  entry(name: string): ServerEntry {
    const { servers, selfReferences, problems } = this.config;
    const entry = servers.find((server) => server.name === name);
    if (entry) return entry;
    if (selfReferences.some((server) => server.name === name)) {
      throw new HostError("config", `"${name}" runs mcp serve on this same config, so it is skipped.`);
    }
    const skipped = problems.find((problem) => problem.severity === "skipped");
    const hint =
      didYouMean(
        name,
        servers.map((server) => server.name),
      ) ??
      (skipped && describeProblem(skipped, this.places));
    throw new HostError("unknown_name", `There is no server "${name}".`, {
      hint: hint ?? "To see the servers, run: mcp config",
    });
  }

  /** Throws why the server may not be used. Placeholders are resolved here, after approval, and nowhere else. */
  launch(entry: ServerEntry): Launch {
    const server = admit(entry, this.approvals, this.places);
    if (server instanceof HostError) throw server;
    const launch = prepareLaunch(server, this.places, {
      timeouts: this.config.settings.timeout,
      timeoutMs: this.options.timeoutMs,
    });
    return this.options.adjustLaunch?.(launch, entry) ?? launch;
  }

  /** Custom tool and plugin files. Naming a config file, or the servers themselves, sheds the tool folders. */
  get toolFiles(): ToolFiles {
    const { configFile, servers } = this.options;
    this.foundFiles ??= findToolFiles(this.places, servers ? [] : this.config.layers, !servers && !configFile);
    return this.foundFiles;
  }

  isFilePending(file: ToolFile): boolean {
    return file.isFromProject && !this.approvals.has(fileItem(file, this.places));
  }

  isPending(entry: ServerEntry): boolean {
    const server = admit(entry, this.approvals, this.places);
    return server instanceof HostError && server.code === "pending_approval";
  }

  /** Everything that `mcp trust` would approve and is not approved yet. */
  unapproved(): Approvable[] {
    const { config, places, approvals } = this;
    const servers = config.servers.filter((entry) => entry.fromProject && definitionOf(entry) && entry.enabled);
    const items = [
      ...servers.map((entry) => serverItem(entry, places)),
      ...this.toolFiles.files
        .filter((file) => file.isFromProject && !(file.code instanceof HostError))
        .map((file) => fileItem(file, places)),
      rulesItem(config, places),
      places.project === places.home ? undefined : folderItem(places),
    ];
    return items.filter((item) => item !== undefined).filter((item) => !approvals.has(item));
  }

  /** The lock files that could hold this server, nearest first. A subfolder that redefines it does not lift a lock. */
  lockPathsOf(entry: ServerEntry): string[] {
    const own = lockPathOf(entry);
    if (own === undefined) return [];
    const naming = this.config.layers.filter(
      ({ scope, entries }) => scope === "project" && entries.some(({ name }) => name === entry.name),
    );
    return [...new Set([own, ...naming.map(({ file }) => lockPathBeside(file)).reverse()])];
  }

  locked(entry: ServerEntry): { path: string; server: LockedServer } | undefined {
    for (const path of this.lockPathsOf(entry)) {
      if (!this.locks.has(path)) this.locks.set(path, readLock(path));
      const server = this.locks.get(path)?.get(entry.name);
      if (server) return { path, server };
    }
    return undefined;
  }
}
