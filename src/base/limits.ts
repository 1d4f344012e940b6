const MEGABYTE = 1024 * 1024;

export const LIMITS = {
  fileBytes: 64 * MEGABYTE,
  configDepth: 64,
  messageBytes: 256 * MEGABYTE,
  messageDepth: 1000,
  pages: 1000,
  itemsPerList: 50_000,
  schemaDepth: 128,
  validationMs: 250,
  stderrBytes: 16 * 1024,
} as const;

export function megabytes(bytes: number): string {
  return `${Math.round(bytes / MEGABYTE)} MB`;
}
