import { isUtf8 } from "node:buffer";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** A file's text for editing, with the way back to bytes that are the same wherever the text is. */
export interface LosslessText {
  text: string;
  toBytes(text: string): Buffer;
}

/** Valid UTF-8 never gives a lone surrogate, so those from here up can each stand for a byte. */
const FIRST_STAND_IN = 0xdc00;

export function losslessText(bytes: Buffer): LosslessText {
  const encoding = getBOMEncoding(bytes);
  if (encoding === "utf-16le" || encoding === "utf-16be") {
    const inOrder = (units: Buffer) => (encoding === "utf-16be" ? Buffer.from(units).swap16() : units);
    const end = bytes.length - (bytes.length % 2);
    return {
      text: inOrder(bytes.subarray(0, end)).toString("utf16le"),
      toBytes: (text) => Buffer.concat([inOrder(Buffer.from(text, "utf16le")), bytes.subarray(end)]),
    };
  }
  const text = bytes.toString("latin1").replace(/[\x80-\xff]+/g, (characters) => {
    const run = Buffer.from(characters, "latin1");
    return isUtf8(run)
      ? run.toString()
      : Array.from(run, (byte) => String.fromCharCode(FIRST_STAND_IN + byte)).join("");
  });
  const asBytes = (part: string, at: number) =>
    at % 2 === 0 ? Buffer.from(part) : Buffer.from(Array.from(part, (unit) => unit.charCodeAt(0) - FIRST_STAND_IN));
  return { text, toBytes: (edited) => Buffer.concat(edited.split(/([\udc80-\udcff]+)/u).map(asBytes)) };
}
