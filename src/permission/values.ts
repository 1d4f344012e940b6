/** One value that a server may act on: one that is sent, or a default. */
export interface Value {
  /** The name of the member that holds it, as the schema spells that. */
  name: string;
  /** Undefined for a member that is left out or null. */
  content: unknown;
  isPath: boolean;
  /** The schema has this member, in this spelling and with this type. */
  isDeclared: boolean;
  /** The schema takes a boolean here, and no text or number. */
  isFlag: boolean;
  /** The values of its `enum`. */
  choices: unknown[];
}

export interface ArgumentValues {
  /** What a rule's key may mean. `isExact` is false where it is reached through a name in another case. */
  at(key: string): { value: Value; isExact: boolean }[];
  /** Every text, at any depth. */
  texts(): (Value & { content: string })[];
}
