const MOST_KNOWN = 2000;
const MOST_CHARACTERS = 1_000_000;

/** Keeps the answers of a pure function whose inputs recur, within a fixed size. */
export function remembered<Answer>(work: (key: string) => Answer): (key: string) => Answer {
  const known = new Map<string, Answer>();
  let characters = 0;
  return (key) => {
    let answer = known.get(key);
    if (answer !== undefined) return answer;
    answer = work(key);
    if (known.size >= MOST_KNOWN || characters > MOST_CHARACTERS) {
      known.clear();
      characters = 0;
    }
    known.set(key, answer);
    characters += key.length;
    return answer;
  };
}
