import type { TrustView } from "./admit.js";
import { serverItem } from "./items.js";

/**
 * Format 1 holds rules only as text, and does not say which entries were the project's. The first run that finds
 * the project as it was approved records the rest. Where that cannot be saved, the text goes on protecting.
 */
export async function completeApprovals({ approvals, config, places, projectRules }: TrustView): Promise<void> {
  if (approvals.trustsAll) return;
  const servers = config.servers
    .filter((entry) => {
      const files = approvals.projectFilesOf(entry.name);
      return entry.fromProject ? !files?.length : files?.length === 0;
    })
    .map((entry) => serverItem(entry, places))
    .filter((item) => approvals.has(item));
  const items = [...servers, ...(projectRules.isApprovedAsText ? [projectRules.item] : [])];
  if (items.length > 0) await approvals.complete(items).catch(() => {});
}
