/** What each file held when one load read it. A later load can be given some of that in place of the files. */
export class Readings {
  /** By path. Undefined stands for a file that does not exist. */
  readonly byPath: Map<string, unknown>;

  constructor(given: Iterable<[string, unknown]> = []) {
    this.byPath = new Map(given);
  }

  /** A path is read once, so every reader of one path must give the same type. */
  of<T>(path: string, read: () => T): T {
    if (!this.byPath.has(path)) this.byPath.set(path, read());
    return this.byPath.get(path) as T;
  }

  /** Whether there is content for the path, whatever has become of the file. */
  has(path: string): boolean {
    return this.byPath.get(path) !== undefined;
  }
}
