const NEWLINE = 10;

/** Cuts a byte stream into lines. Each byte is scanned and copied once, however long the line. */
export function lineSplitter(
  limit: number,
  onLine: (line: string) => void,
  onOverflow: () => void,
): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let length = 0;
  return (chunk) => {
    for (let start = 0; start < chunk.length && length <= limit; ) {
      const found = chunk.indexOf(NEWLINE, start);
      const end = found < 0 ? chunk.length : found;
      const from = start;
      length += end - start;
      start = end + 1;
      if (length > limit) {
        pieces = [];
        onOverflow();
      } else if (found < 0) pieces.push(chunk.subarray(from));
      else {
        const line =
          pieces.length === 0
            ? chunk.toString("utf8", from, end)
            : Buffer.concat([...pieces, chunk.subarray(from, end)], length).toString();
        [pieces, length] = [[], 0];
        onLine(line);
      }
    }
  };
}
