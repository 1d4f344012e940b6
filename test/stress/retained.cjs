// Preloaded into a measured process. Resident size swings with the garbage collector, so on SIGUSR2 this collects
// first, and then adds a line with the megabytes that are left to a file named after the process.
const { appendFileSync } = require("node:fs");

process.on("SIGUSR2", () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  appendFileSync(`${process.env.RETAINED_PREFIX}${process.pid}`, `${(heapUsed + external) / 2 ** 20}\n`);
});
