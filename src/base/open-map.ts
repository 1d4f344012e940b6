/**
 * A map of what is open, whose entries come and go with every call. V8 leaves the values of a busy Map in the tables
 * that it has outgrown, where each finished call would outlive the cheap garbage collections. So they are held in boxes.
 */
export class OpenMap<Key extends string | number, Value> {
  private readonly boxes = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.boxes.get(key)?.value;
  }

  has(key: Key): boolean {
    return this.boxes.has(key);
  }

  set(key: Key, value: Value): void {
    this.boxes.set(key, { value });
  }

  delete(key: Key): boolean {
    const box = this.boxes.get(key);
    if (box) box.value = undefined;
    return box !== undefined && this.boxes.delete(key);
  }

  /** A copy, in the order in which they were added. */
  values(): Value[] {
    return Array.from(this.boxes.values(), ({ value }) => value as Value);
  }
}
